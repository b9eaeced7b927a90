"""A crew's kickoff, from its inputs to its result. Start at kickoff.py."""
