"""The stages of a run, a file each. Start reading at kickoff.py."""
