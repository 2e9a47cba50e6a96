"""Chapter 3: identifying a system by least squares."""
