"""What a run records: typed entries at typed places, one reader and one writer. docs/architecture.md lists them."""
