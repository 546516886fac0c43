"""Names of files, which may hold any bytes, as text that is safe to print and to store."""

import re

# Python keeps each byte of a name that is not UTF-8 as one of these.
UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
# What a terminal obeys, what turns the direction of text, and what UTF-8 cannot hold.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line without control codes. Bytes that are not UTF-8 are read as Windows Latin-1."""
    decoded = UNDECODED_BYTE.sub(_as_latin, text)
    return UNPRINTABLE.sub(_as_escape, decoded)


def _as_latin(match: re.Match[str]) -> str:
    byte = match[0].encode("utf-8", "surrogateescape")
    return byte.decode("cp1252", "backslashreplace")


def _as_escape(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
