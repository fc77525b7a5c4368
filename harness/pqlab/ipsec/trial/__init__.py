"""One trial of a scenario on a testbed, and the alternation of many."""
