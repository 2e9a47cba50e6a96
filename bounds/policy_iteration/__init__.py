"""Sections 6.1.3 and 6.1.4: exact and least-squares policy iteration."""
