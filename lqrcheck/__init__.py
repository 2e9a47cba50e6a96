"""Check theorems about learning the Linear Quadratic Regulator."""

# The names in __init__.pyi load on first use, so that pytest and `--help` start quickly.
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
