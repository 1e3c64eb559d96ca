"""LaTeX as MathML Core that holds no HTML, link or style.

latex2mathml writes MathML 3, of which Chromium ignores the alphabets, boxes and alignments.
"""

import html
import re
import unicodedata
from contextlib import suppress
from functools import cache
from xml.etree.ElementTree import Element, tostring

from nngp_core import InputError
from nngp_core.runtime.paths import ASSETS
from pages.render.latex import normalize_latex

_ALLOWED_ATTRIBUTE = re.compile(
    r"""display(style)? | math(variant|size|color|background) | class | notation | scriptlevel
    | accent(under)? | fence | form | largeop | movablelimits | separator | stretchy | symmetric
    | (min|max)size | [lr]space | width | height | depth | voffset | linethickness""",
    re.VERBOSE,
)
_CHILD_COUNTS = {
    **dict.fromkeys(["mfrac", "mroot", "msub", "msup", "munder", "mover"], 2),
    **dict.fromkeys(["msubsup", "munderover"], 3),
}
_LIMIT_TAGS = {"msub": "munder", "msup": "mover", "msubsup": "munderover"}
_LIMIT_OPERATOR = re.compile("[∑∏∐⋀-⋃⨀-⨆]|lim|sup|inf|max|min")
_ORDINARY_SYMBOLS = frozenset("∞∂∇⊤∅∀∃′″‴")
_ACCENTS = frozenset("´¯˘ˇ˙¨`^˚~→←↔")
_ACCENT_FORMS = {"^": "ˆ\u0302", "~": "˜\u0303"}  # narrow and wide; only the latter stretches
_THIN_SPACE = "0.167em"


def convert_latex(latex: str, is_block: bool) -> str:
    """Return the `math` element for `latex`, or raise InputError with the cause."""
    from latex2mathml.converter import convert_to_element  # slow to import

    try:
        root = convert_to_element(normalize_latex(latex), display="block" if is_block else "inline")
        for element in reversed(list(root.iter())):  # children before their parent
            _validate_element(element)
            _convert_token(element)
            _convert_layout(element)
            element.attrib = {k: v for k, v in element.items() if _ALLOWED_ATTRIBUTE.fullmatch(k)}
        # The library's own serialiser unescapes its output, which turns \text{<b>} into a tag.
        return tostring(root, encoding="unicode")
    except InputError:
        raise
    except Exception as error:  # the library's exceptions have no common base class
        raise InputError(_describe_exception(error)) from None


def _validate_element(element: Element) -> None:
    from latex2mathml.symbols_parser import convert_symbol

    text = element.text or ""
    if element.tag != "mtext" and text.startswith("\\"):
        if not (code_point := convert_symbol(text)):  # the library omits this after \big
            raise InputError(f"{text} is not a known command")
        element.text = chr(int(code_point, 16))
    if (element.tag == "mi" and text in ("&", "$", "}")) or element.get("linebreak"):
        raise InputError(f"{text or r'\\'} is misplaced")
    if text == "&#xNone;" or len(element) < _CHILD_COUNTS.get(element.tag, 0):
        raise InputError("an argument is missing")
    color = (element.get("mathcolor") or element.get("mathbackground") or "").strip().lower()
    if not re.fullmatch(r"(#([0-9a-f]{3}){1,2})?", color) and color not in _read_color_names():
        raise InputError(f"“{color}” is not a CSS colour, such as teal or #008080")


@cache
def _read_color_names() -> list[str]:
    return (ASSETS / "maths" / "colors.txt").read_text(encoding="utf-8").split()


def _convert_token(element: Element) -> None:
    """Tell identifiers from operators as TeX does, and apply `mathvariant` to the characters."""
    if element.tag not in ("mi", "mn", "mo", "mtext"):
        return
    text = html.unescape(element.text or "")  # the library writes references
    if len(element):  # the argument of \mathop, \mathrel and the like
        if not all(child.tag in ("mrow", "mi", "mn", "mo", "mspace") for child in element.iter()):
            element.tag = "mrow"
            return
        text = "".join("\u2009" if e.tag == "mspace" else e.text or "" for e in element.iter())
        text = unicodedata.normalize("NFC", text)  # = and a stroke become ≠
        element[:] = []
        element.set("movablelimits", "true")
    category = unicodedata.category(text) if len(text) == 1 else ""
    is_operator = category in ("Sm", "Ps", "Pe") or re.fullmatch("[:;‖·•]|[A-Za-z]{2,}", text)
    if text in _ORDINARY_SYMBOLS:
        element.tag = "mi"
    elif element.tag == "mi" and is_operator:
        element.tag = "mo"
        element.set("stretchy", "false")
    if element.tag == "mi" and re.fullmatch("[Α-Ω∇]", text):
        element.attrib.setdefault("mathvariant", "normal")
    if element.tag == "mo" and text in ("|", "‖", "/", "."):
        element.attrib = {"lspace": "0", "rspace": "0"} | element.attrib
    if text in ("⊙", "⊕", "⊗"):  # Firefox enlarges these
        element.set("largeop", "false")
    if "minsize" in element.attrib:
        element.attrib |= {"stretchy": "true", "symmetric": "true"}
    if element.tag != "mtext" and (variant := element.get("mathvariant", "normal")) != "normal":
        text = "".join(_apply_variant(character, variant) for character in text)
        del element.attrib["mathvariant"]
    element.text = "∶" if (element.tag, text) == ("mo", ":") else text  # spaced as a relation


def _apply_variant(character: str, variant: str) -> str:
    """Return `character` in Unicode's mathematical alphabet `variant`, if that has it."""
    name = unicodedata.name(character, "")
    name = re.sub("LATIN |GREEK |LETTER |LUNATE |MATHEMATICAL (ITALIC )?", "", name)
    style = variant.replace("-italic", " italic")
    letterlike_style = style.replace("fraktur", "black-letter")  # ℝ, ℒ and ℭ predate the others
    for prefix in (f"mathematical {style}", letterlike_style, f"mathematical {style.split()[0]}"):
        with suppress(KeyError):
            return unicodedata.lookup(f"{prefix} {name}".upper())
    return character


def _convert_layout(element: Element) -> None:
    if element.tag == "menclose":
        element.tag = "mrow"  # styles/math.css draws its `notation`
    elif element.get("width", "").startswith("+"):  # MathML Core has no relative sizes
        element.attrib.clear()
    elif element.tag in _CHILD_COUNTS:
        _convert_scripts(element)
    else:
        element[:] = [child for child in element if child.tag != "mo" or child.text]  # \left.
        _space_operators(element)


def _convert_scripts(element: Element) -> None:
    if (base_length := len(element) - _CHILD_COUNTS[element.tag] + 1) > 1:  # as in \binom{n}{k}^2
        row = Element("mrow")
        row[:], element[:base_length] = element[:base_length], [row]
    base, script = element[0], element[-1]
    has_limits = base.get("movablelimits") == "true" or _LIMIT_OPERATOR.fullmatch(base.text or "")
    if base.tag == "mo" and has_limits:
        element.tag = _LIMIT_TAGS.get(element.tag, element.tag)
        base.set("movablelimits", "true")
    elif element.tag == "msup" and script.text in ("′", "″", "‴"):  # their glyphs are raised
        element.tag = "mrow"
    elif script.text == "―":  # of \overline or \underline, which Chromium does not stretch
        element.set("notation", "top" if element.tag == "mover" else "bottom")
        element.tag, element[:] = "mrow", [base]
    elif element.tag == "mover" and script.text in _ACCENTS:
        if script.text in _ACCENT_FORMS:
            is_wide = "accent" not in element.attrib and "stretchy" not in script.attrib
            script.text = _ACCENT_FORMS[script.text][is_wide]
            script.set("stretchy", str(is_wide).lower())
        element.set("accent", "true")
    elif base.tag == "mstyle" and [child.tag for child in base] == ["mo"]:
        element[0] = base[0]  # Chromium stretches the arrow of \xrightarrow only as a direct child


def _space_operators(row: Element) -> None:
    """Set off function names from their operands, and attach a sign to its own."""
    cores = [child[0] if child.tag in _CHILD_COUNTS.keys() - {"mfrac"} else child for child in row]
    follows_operand = False
    for core, following in zip(cores, [*cores[1:], Element("mo")], strict=False):
        text = core.text or ""
        is_name = core.tag == "mo" and text[:1].isalpha()
        if is_name:
            is_applied = following.tag != "mo" or (following.text or "")[:1].isalpha()
            core.set("lspace", _THIN_SPACE if follows_operand else "0")
            core.set("rspace", _THIN_SPACE if is_applied else "0")
        elif core.tag == "mo" and text in ("−", "+", "±") and not follows_operand:
            core.set("form", "prefix")
        follows_operand = core.tag != "mo" or text in ")]}⟩⌋⌉|‖!…⋯"


def _describe_exception(error: Exception) -> str:
    if not type(error).__module__.startswith("latex2mathml"):
        return "it cannot be parsed"
    words = " ".join(re.findall("[A-Z][a-z]+", type(error).__name__.removesuffix("Error"))).lower()
    return "an argument is missing" if words == "no available tokens" else words
