"""Exact scalar algebra: what a symbolic claim says, and whether that holds."""
