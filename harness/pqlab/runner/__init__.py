"""Begins runs, stores what their jobs yield, runs and resumes suites, and looks after what is stored."""
