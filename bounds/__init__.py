"""Tu, *Sample Complexity Bounds for the Linear Quadratic Regulator* (2019), as claims."""
