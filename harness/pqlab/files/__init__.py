"""Where pqlab's files are, and how it writes those for its user. It uses the standard library alone."""
