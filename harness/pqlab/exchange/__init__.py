"""Brings results in and takes them out: import, export, publish and verify."""
