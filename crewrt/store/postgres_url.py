"""A Postgres URL that can be shown."""

from contextlib import suppress
from functools import lru_cache
from typing import Any, Self
from urllib.parse import quote, urlencode

from crewrt.errors import DefinitionError

try:
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise DefinitionError("A Postgres store needs crewrt's `postgres` extra: pip install 'psycopg[binary]'.") from None


class PostgresUrl(str):
    """As text this is the URL without its secrets, so whatever prints it is safe. `settings` has them all.

    Two are equal only if their secrets are, so that a store opened with one password never answers for another.
    """

    settings: dict[str, Any]

    def __new__(cls, url: str) -> Self:
        shown, settings = _parse(url)
        self = super().__new__(cls, shown)
        self.settings = settings
        return self

    def __eq__(self, other: object) -> bool:
        return self.settings == other.settings if isinstance(other, PostgresUrl) else super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


@lru_cache(maxsize=64)
def _parse(url: str) -> tuple[str, dict[str, Any]]:
    settings: dict[str, Any] | None = None
    with suppress(ProgrammingError, UnicodeError):  # their messages quote the URL
        settings = conninfo_to_dict(url)
    # An unescaped @ or / in a password pushes a part of it into these, which errors do name.
    if settings is None or any("@" in settings.get(part, "") for part in ("host", "port", "dbname")):
        raise DefinitionError(
            "The store's URL cannot be read. Its form is postgresql://user:password@host:port/database?option=value, "
            "and in a password, @ / % and spaces are written %40 %2F %25 and %20."
        )
    shown = {name: value for name, value in settings.items() if not name.endswith(("password", "secret", "_key"))}
    user = f"{quote(shown.pop('user'), safe='')}@" if "user" in shown else ""
    address = ""
    if not set(shown.get("host", "/")) & set("/:,"):  # sockets, IPv6 and lists of hosts go in the query
        address = shown.pop("host") + (f":{shown.pop('port')}" if "port" in shown else "")
    base = f"postgresql://{user}{address}/{quote(shown.pop('dbname', ''), safe='')}"
    return f"{base}?{urlencode(shown, quote_via=quote)}" if shown else base, settings
