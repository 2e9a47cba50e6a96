"""The ball back end: the number type, and algorithms on flint's matrices that return rigorous enclosures."""

from lqrcheck.linalg._balls import equations, hinf, matrices, spectra, stability, tau

__all__ = ["equations", "hinf", "matrices", "spectra", "stability", "tau"]
