"""Reading the files that people give to a run."""
