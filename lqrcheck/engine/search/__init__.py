"""The search for the instance of a family that comes nearest to a violation."""
