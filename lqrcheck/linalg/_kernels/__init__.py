"""The float64 back end: solvers compiled by numba, each of which checks its own accuracy.

numba's cache does not notice changes to a callee in another file: after editing `arithmetic`, touch
the other modules here.
"""
