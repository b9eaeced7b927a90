"""Telling whether two prompts are the same but for the day on which they were written."""

import re
from collections.abc import Sequence

from crewrt.journal.places import digest
from crewrt.llm.history import text_of
from crewrt.messages import Message
from crewrt.text import as_text

# The note that `inject_date` adds: a paragraph of a prompt, or an item of a judge's evidence.
_DATE_NOTE = r'(?:(?<=\n\n)|(?<=","))Today is ([^\n"]{1,80})\.(?=["\n]|$)'
_DATE = r"^\d+$|\b20\d\d\b|\d[-/.]\d|\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"


def without_date(text: str) -> str:
    if "Today is " not in text:
        return text
    return re.sub(_DATE_NOTE, lambda note: "Today is <date>." if re.search(_DATE, note[1]) else note[0], text)


def prompt_digest(messages: Sequence[Message]) -> str:
    """A name for the text of a prompt, which gives none of it away."""
    return digest([(message["role"], without_date(as_text(text_of(message)))) for message in messages])
