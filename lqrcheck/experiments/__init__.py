"""The experiments of the thesis's chapter 7, and the gap between model-based and model-free learning."""

from ._reproduce import FIGURES, reproduce

__all__ = ["FIGURES", "reproduce"]
