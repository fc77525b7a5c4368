"""What every other package speaks of: records, keys, verdicts, errors, and the tables that describe them."""
