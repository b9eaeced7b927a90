"""What users define and edit. A run reads these, and never writes to them."""
