"""Numbers and long texts, as a person reads them."""

from crewrt.text import as_text, printable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def brief(value: object, width: int = 120) -> str:
    """The start of `value`, on one printable line."""
    line = printable(" ".join(as_text(value)[: width * 4].split()))
    return line if len(line) <= width else line[: width - 3] + "..."
