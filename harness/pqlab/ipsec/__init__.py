"""Brings tunnels up, loads them, and proves what carried the load. docs/tunnels.md has the method."""
