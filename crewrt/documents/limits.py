"""How much of a document is read. The sizes that a file declares are checked before any of it is parsed."""

from zipfile import ZipFile

from crewrt.errors import InputError

MIB = 2**20
MAX_BYTES = 200 * MIB
MAX_CHARS = 400_000_000
MAX_PAGES = 5000
MAX_CELLS = 10_000_000
MAX_PARTS = 20_000
MAX_UNPACKED = 500 * MIB
MAX_WORKBOOK_MARKUP = 200 * MIB
MAX_DOCUMENT_MARKUP = 50 * MIB  # Word and PowerPoint files are parsed whole, into many times their size


def over_limit(name: str, limit: str) -> InputError:
    return InputError(f"The file {name!r} is over the limit of {limit}. Split it.")


def check_size(size: int, name: str, most: int = MAX_BYTES) -> None:
    if size > most:
        raise over_limit(name, f"{most // MIB} MiB")


def check_unpacking(archive: ZipFile, name: str, most_markup: int) -> None:
    """`zipfile` never gives more of a part than the size that is declared for it."""
    parts = archive.infolist()
    if len(parts) > MAX_PARTS:
        raise over_limit(name, f"{MAX_PARTS:,} parts")
    if sum(part.file_size for part in parts) > MAX_UNPACKED:
        raise over_limit(name, f"{MAX_UNPACKED // MIB} MiB when unpacked")
    if sum(part.file_size for part in parts if part.filename.lower().endswith((".xml", ".rels"))) > most_markup:
        raise over_limit(name, f"{most_markup // MIB} MiB of XML when unpacked")
