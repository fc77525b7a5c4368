"""Finds and reads files of test vectors: NIST's ACVP sets, Wycheproof's, and KAT files."""
