"""What the measurements of algorithms share: platforms, prechecks, tasks and timed launches."""
