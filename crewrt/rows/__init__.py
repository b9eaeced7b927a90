"""Files of rows, for batches and evaluations: reading them, and matching their columns to inputs."""
