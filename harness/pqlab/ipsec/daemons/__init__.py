"""IKE daemons."""
