"""What runs on each gateway, so it uses the standard library alone.

`peer` is the protocol, which knows no socket, clock or kernel. `agent` gives it those.
"""
