"""Decoding of users' text files."""

from typing import NamedTuple

import charset_normalizer

from nngp_core.errors import InputError

_ASSUMED_ENCODINGS = {"utf_8": None, "utf_16": "UTF-16", "cp1252": "Windows-1252"}


class DecodedText(NamedTuple):
    text: str  # without a byte-order mark; line endings are unchanged
    assumed_encoding: str | None  # None for UTF-8, and for an encoding that the caller stated


def decode_file(
    content: bytes,
    name: str = "The file",
    encoding: str | None = None,
    remedy: str = "Save it with the encoding UTF-8.",
) -> DecodedText:
    """Decode as `encoding`; by default as UTF-8, UTF-16 with a byte-order mark, or Windows-1252.

    If that fails, raise an InputError that starts with the file's `name` and ends with `remedy`.

    >>> decode_file("20 °C".encode("cp1252"))
    DecodedText(text='20 °C', assumed_encoding='Windows-1252')
    """
    assumed_encoding = None
    if encoding is None:
        text, assumed_encoding = _decode_default(content)
    else:
        text = _decode_stated(content, encoding)
    if text is None or "\0" in text:
        qualifier = f" in the encoding '{encoding}'" if encoding else ""
        raise InputError(f"{name} is not readable text{qualifier}. {remedy}")
    return DecodedText(text.lstrip("\ufeff"), assumed_encoding)


def _decode_default(content: bytes) -> tuple[str | None, str | None]:
    # The library's statistics misclassify columns of digits (a UTF-8 minus sign as cp1252), so
    # the sample is minimal and the choice depends only on which encodings are valid.
    match = charset_normalizer.from_bytes(
        content, cp_isolation=[*_ASSUMED_ENCODINGS], threshold=10.0, steps=1, chunk_size=1
    ).best()
    return (None, None) if match is None else (str(match), _ASSUMED_ENCODINGS.get(match.encoding))


def _decode_stated(content: bytes, encoding: str) -> str | None:
    try:
        return content.decode(encoding)
    except UnicodeError:
        return None
    except (LookupError, ValueError) as error:
        raise InputError(
            f"There is no encoding '{encoding}'. Use a name such as utf-8, cp1251 or shift_jis."
        ) from error
