"""Searching documents, on the index that memory and knowledge use."""
