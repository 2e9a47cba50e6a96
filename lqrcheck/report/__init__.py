"""Results as text, HTML, LaTeX, CSV and figures."""
