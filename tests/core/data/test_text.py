import pytest

from nngp_core.data.text import decode_text
from nngp_core.errors import InputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    text = "minutes;température °C\n" + "1,5;89,1\n" * 20
    assert decode_text(text.encode(encoding)) == text


def test_single_utf8_character_among_digits():
    text = "1.5,89.1\n" * 20 + "95.0,\u22121.5\n"
    assert decode_text(text.encode()) == text


def test_binary_content_error():
    with pytest.raises(InputError, match=r"photo.png is not readable text"):
        decode_text(bytes(range(256)), "photo.png")
