"""What `Runner` and Temporal's `Remote` share: submitting a run, working on it, and following it from its record."""
