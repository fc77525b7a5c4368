"""A whole database as static pages."""
