"""Text, HTML, LaTeX and plots, from plain values."""
