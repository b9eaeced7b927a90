"""The roles and tool names that this process has defined, any of which a hook that serves many crews may mean."""

_MOST = 10_000  # a server may make up a role for each request

defined: set[str] = set()


def note_name(name: str) -> None:
    if len(defined) < _MOST:
        defined.add(name)
