"""LaTeX as MathML that holds no HTML, link or style."""

import html
import re
from xml.etree.ElementTree import Element, tostring

from nngp_core import InputError

MAX_LATEX_LENGTH = 5000

# These add links and styles, or define macros, whose expansion can grow exponentially.
_UNSUPPORTED_COMMAND = re.compile(
    r"\\(href|url|style|class|cssId|def|let|(re)?new(command|environment))(?![A-Za-z])"
)
_ALLOWED_ATTRIBUTE = re.compile(
    r"""display(style)? | math(variant|size|color|background) | (column|row)(align|lines|spacing)
    | accent(under)? | fence | form | largeop | movablelimits | separator | stretchy | symmetric
    | (min|max)size | [lr]space | width | height | depth | voffset | linethickness | linebreak
    | notation | scriptlevel""",
    re.VERBOSE,
)
_CHILD_COUNTS = dict.fromkeys(["mfrac", "mroot", "msub", "msup", "munder", "mover"], 2)


def convert_latex(latex: str, is_block: bool) -> str:
    """Return the `math` element for `latex`, or raise InputError with the cause."""
    from latex2mathml.converter import convert_to_element  # slow to import

    _validate_source(latex)
    try:
        root = convert_to_element(latex, display="block" if is_block else "inline")
    except Exception as error:  # the library's exceptions have no common base class
        raise InputError(_describe_exception(error)) from None
    for element in root.iter():
        _validate_element(element)
        element.attrib = {k: v for k, v in element.items() if _ALLOWED_ATTRIBUTE.fullmatch(k)}
        element.text = html.unescape(element.text or "")  # the library writes references
    # The library's own serialiser unescapes its output, which turns \text{<b>} into a tag.
    return tostring(root, encoding="unicode")


def _validate_source(latex: str) -> None:
    if len(latex) > MAX_LATEX_LENGTH:
        raise InputError(f"it is longer than {MAX_LATEX_LENGTH} characters")
    if command := _UNSUPPORTED_COMMAND.search(latex):
        raise InputError(f"{command[0]} is not supported")
    unescaped = re.sub(r"\\.", "", latex)
    if unescaped.count("{") != unescaped.count("}"):
        raise InputError("its braces do not match")


def _validate_element(element: Element) -> None:
    if element.tag == "mi" and re.fullmatch(r"\\[A-Za-z]+", element.text or ""):
        raise InputError(f"{element.text} is not a known command")
    if len(element) < _CHILD_COUNTS.get(element.tag, 0):
        raise InputError("an argument is missing")


def _describe_exception(error: Exception) -> str:
    if not type(error).__module__.startswith("latex2mathml"):
        return "it cannot be parsed"
    words = " ".join(re.findall("[A-Z][a-z]+", type(error).__name__.removesuffix("Error"))).lower()
    return "an argument is missing" if words == "no available tokens" else words
