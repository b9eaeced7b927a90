"""Bytes as text. A byte order mark decides, then the encoding that the user names, then UTF-8. Nothing is guessed."""

import codecs

import webencodings  # type: ignore[import-untyped]

from crewrt.errors import InputError

_ADVICE = 'If it is text, name its encoding, as in encoding="cp1252" or --encoding cp1252, or save it as UTF-8.'


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """A text file's content, with Windows line ends made plain."""
    try:
        text: str = webencodings.decode(data, _named(encoding), errors="strict")[0]
    except UnicodeError as error:
        place = getattr(error, "start", 0)
        expected = codec_of(data, encoding).upper()
        raise InputError(f"The file {name!r} is not {expected} text (at byte {place}). {_ADVICE}") from None
    if text.count("\0") > 1 + len(text) // 100:  # an export may have a stray one; UTF-16 and binary files have many
        raise InputError(f"The file {name!r} is not {codec_of(data, encoding).upper()} text. {_ADVICE}")
    return text.replace("\r\n", "\n")


def decode_page(data: bytes, encoding: str | None) -> str:
    """A web page's text. As in a browser, Latin-1 means Windows-1252, and a bad byte spoils only its character."""
    return str(webencodings.decode(data, webencodings.lookup(encoding or "") or _named(encoding), errors="replace")[0])


def codec_of(data: bytes, encoding: str | None = None) -> str:
    """The codec that `decode` would use, for a caller that reads the file bit by bit."""
    return str(webencodings.decode(data[:4], _named(encoding), errors="ignore")[1].codec_info.name)


def _named(encoding: str | None) -> object:
    name = encoding or "utf-8"
    try:
        "a".encode(name)  # unlike a look-up, this refuses codecs such as base64
    except (LookupError, ValueError):
        raise InputError(f"There is no text encoding {name!r}. Use a name such as cp1252 or shift_jis.") from None
    return webencodings.Encoding(name, codecs.lookup(name))
