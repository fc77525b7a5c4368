"""The report's sections. Each is a module with `build(page)`, and a template of the same name."""
