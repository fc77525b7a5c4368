"""Finds and reads files of test vectors: NIST's ACVP sets, and KAT files."""
