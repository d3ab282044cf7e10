"""A study's tables, for the terminal, the page and LaTeX."""
