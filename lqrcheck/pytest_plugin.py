"""Collect claims as pytest tests."""
