"""The browser's side of the wire format."""

import json
import struct
from typing import Any


def decode_message(message: bytes) -> tuple[Any, bytes]:
    """Return a message's header, and the bytes of its arrays."""
    (length,) = struct.unpack_from("<I", message)
    return json.loads(message[4 : 4 + length]), message[4 + length :]
