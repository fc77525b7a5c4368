"""Rapid rekeying, after Marksteiner, Rainer and Maurhart. docs/rekeying.md describes the protocol."""
