"""Decoding of users' text files."""

import charset_normalizer

from nngp_core.errors import InputError


def decode_text(content: bytes, name: str = "The file") -> str:
    """Decode UTF-8, UTF-16 with a byte-order mark, or Windows-1252.

    Parameters
    ----------
    content : bytes
        The content of a file.
    name : str
        The file's name, for the error message.

    Returns
    -------
    str
        The text, without a byte-order mark. Line endings are unchanged.

    Raises
    ------
    InputError
        If `content` is not text in one of these encodings.

    Examples
    --------
    >>> decode_text("20 °C".encode("cp1252"))
    '20 °C'
    """
    # The library's statistics misclassify columns of digits (a UTF-8 minus sign as cp1252), so
    # the sample is minimal and the choice depends only on which encodings are valid.
    match = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10.0, steps=1, chunk_size=1
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{name} is not readable text. Save it with the encoding UTF-8.")
    return str(match).lstrip("\ufeff")
