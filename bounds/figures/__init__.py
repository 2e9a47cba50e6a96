"""The experiments of chapter 7, and the gap between model-based and model-free learning."""
