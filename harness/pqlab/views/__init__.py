"""Renders sections, which are data, to the terminal, to HTML and to files. It knows no kind of result."""
