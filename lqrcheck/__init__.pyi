from . import algorithms as algorithms
from . import linalg as linalg
from .errors import LqrcheckError as LqrcheckError
