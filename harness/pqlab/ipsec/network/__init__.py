"""The network of one trial: its layout, its link and its routes."""
