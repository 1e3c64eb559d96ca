"""Links: a page's path, and a query that maps setting names to text."""

from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode

type Query = Mapping[str, str]


def encode_query(query: Query) -> str:
    return urlencode(query, safe="*")


def decode_query(text: str) -> dict[str, str]:
    return dict(parse_qsl(text, keep_blank_values=True))


def build_link(path: str, query: Query) -> str:
    return f"{path}?{encode_query(query)}"


def split_link(link: str) -> tuple[str, dict[str, str]]:
    """Split a link relative to the site's root, such as `kernel?depth=3`, into path and query."""
    path, _, query = link.strip().partition("?")
    return path.removesuffix("index.html").strip("/").lower(), decode_query(query)
