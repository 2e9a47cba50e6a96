"""The simulation loops that numba compiles. Callers import `loops` only when they are about to run one.

numba's cache does not notice changes to a callee in another file: after editing a module here, touch
`loops`.
"""
