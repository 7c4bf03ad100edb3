"""The program behind tests/run."""
