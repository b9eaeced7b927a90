"""Runs that a release stored, and the tests that hold every later version to them. record.py writes the stores."""
