"""A small, fast, crash-safe asyncio runtime for crews of LLM agents."""
