"""The few ways in which crewrt starts, joins and stops concurrent work."""

from crewrt.concurrency.calling import Exit, call
from crewrt.concurrency.joining import join, owned
from crewrt.concurrency.portal import run_sync
from crewrt.concurrency.threads import in_thread, limit_threads

__all__ = ["Exit", "call", "in_thread", "join", "limit_threads", "owned", "run_sync"]
