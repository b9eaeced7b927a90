"""Cutting text into passages, and passages into the terms that are indexed.

Terms are made here and not by the database, so that every index agrees on them, languages written
without spaces can be searched, and nothing in a query is ever read as an operator.
"""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, filterfalse
from operator import add
from unicodedata import normalize

if sys.version_info < (3, 15):
    from Stemmer import Stemmer as stemmer  # type: ignore[import-not-found]
else:  # PyStemmer has no wheels there. This is the same algorithm, in Python
    from snowballstemmer import stemmer

from crewrt.text import COMMON_WORDS

# Thai, Lao, Burmese, Khmer, Japanese, Chinese, and Korean, which joins particles to its words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\U00020000-\U000323af\uac00-\ud7a3"
_RUN = re.compile(f"([{_UNSPACED}]+)")
# Accents, Hebrew and Arabic vowel points, and characters that do not show.
_MARKS = re.compile("[\u00ad\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u200c\u200d\ufeff]")
# `\w` leaves out the vowel signs of Indian scripts.
_WORD = re.compile(r"[\w\u0900-\u0963\u0966-\u0dff]{1,40}")
_BREAKS = ("\n\n", "\n", ". ", "。", " ")
_QUERY_HEAD, _QUERY_TAIL = 2000, 1000


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return str(stemmer("english").stemWord(word))  # a stemmer must not be shared between threads


def _split(text: str) -> tuple[list[str], list[str]]:
    """The words of `text` without case or accents, and the characters and pairs of its unspaced runs."""
    text = text.replace("_", " ")
    if text.isascii():
        return _WORD.findall(text.lower()), []
    parts = _RUN.split(normalize("NFC", _MARKS.sub("", normalize("NFKD", text).casefold())))
    pieces = [piece for run in parts[1::2] for piece in (*run, *map(add, run, run[1:]))]
    return _WORD.findall(" ".join(parts[::2])), pieces


def terms(text: str) -> list[str]:
    """The terms to index, as often as they occur. A filler word is given once, since it seldom counts."""
    words, pieces = _split(text)
    return [
        *map(_stem, chain(filterfalse(COMMON_WORDS.__contains__, words), COMMON_WORDS.intersection(words))),
        *pieces,
    ]


def clip(query: str) -> str:
    """A query of bounded length. One that quotes a document has its question at one end or the other."""
    return query if len(query) <= _QUERY_HEAD + _QUERY_TAIL else f"{query[:_QUERY_HEAD]}\n{query[-_QUERY_TAIL:]}"


def query_terms(query: str) -> list[str]:
    """The distinct terms to look for. Filler words count only when there is nothing else."""
    words, pieces = _split(clip(query))
    telling = [*(_stem(word) for word in words if word not in COMMON_WORDS), *pieces]
    return list(dict.fromkeys(telling or map(_stem, words)))


def passages(text: str, size: int, overlap: int) -> Iterator[tuple[int, str]]:
    """Pieces of at most `size` characters, each with how many of them it repeats from the one before.

    They end at the strongest break in their second half, and cover `text` exactly.
    """
    overlap = min(overlap, size // 3)
    start = done = 0
    while len(text) - start > size:
        end = start + size
        end = next((at + len(gap) for gap in _BREAKS if (at := text.rfind(gap, start + size // 2, end)) >= 0), end)
        yield done - start, text[start:end]
        back = end - overlap
        start = next((at + len(gap) for gap in _BREAKS[1:] if (at := text.find(gap, back, end)) >= 0), back)
        done = end
    yield done - start, text[start:]
