"""The numbers of a list's items, as a page shows them."""

from string import ascii_lowercase

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_LARGEST_ROMAN = 3999


def numeral(number: int, style: str) -> str:
    """`style` is how the first item is shown: 1, 01, a, A, i or I."""
    if style in ("a", "A") and 0 < number <= len(ascii_lowercase):
        text = ascii_lowercase[number - 1]
    elif style in ("i", "I") and 0 < number <= _LARGEST_ROMAN:
        text = ""
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    else:
        text = str(number).zfill(2 if style == "01" else 1)
    return text.upper() if style.isupper() else text
