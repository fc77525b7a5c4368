"""A bundle: runs in a form that can be published, and checked by a stranger."""
