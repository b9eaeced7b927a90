"""A release's folder in stores/: copies of its stores to work on, and what the release itself made of them."""

import json
import shutil
from functools import cache
from pathlib import Path

STORES = Path(__file__).parent / "stores"
KINDS = ("sqlite", "postgres")


def copy_sqlite(release):
    """Copy the files into the working folder, and return the store's location."""
    for name in ("runs.db", "runs.memory.db"):
        shutil.copy(release / name, name)
    return str(Path("runs.db").resolve())


def copy_postgres(release, url):
    """Load the dump into the empty database at `url`."""
    import psycopg

    with psycopg.connect(url) as connection:
        connection.execute((release / "postgres.sql").read_text("utf-8"))
        # The leases of the killed processes have just run out, whatever this machine's clock says.
        connection.execute("UPDATE crewrt.owners SET expires = now() - interval '1 minute'")
    return url


@cache
def expected(release, kind):
    """By section, then by scenario or run. For Postgres, the file holds only what differs from SQLite."""
    both = json.loads((release / "expected.json").read_text("utf-8"))
    found = {}
    for section, values in both["sqlite"].items():
        found[section] = values | both[kind][section]
    return found
