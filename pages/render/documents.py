"""CommonMark with tables, and LaTeX as MathML. Raw HTML stays text."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup, escape

from nngp_core import InputError
from nngp_core.runtime.cache import memoize
from pages.render.latex import MAX_LATEX_LENGTH
from pages.render.markup import render_label
from pages.render.mathml import convert_latex

MAX_NESTING_LEVEL = 20  # markdown-it drops deeper text; a quotation takes one level, a list two

_MATH_TOKENS = ("math_inline", "math_inline_double", "math_block")
_OPERAND_END = re.compile(r"[0-9A-Za-zα-ω)²³₀-₉]")
_UNDELIMITED_FORMULA = (
    "A formula here is shown as text. Close each $ and \\begin, with no space just inside $…$ and "
    "no digit just outside. Put a blank line before a $$ block, and none inside it."
)
# LaTeX's own delimiters. Without a command or an operator, \[1\] is a pair of escaped brackets.
_DELIMITED_FORMULA = re.compile(
    r"""\\\((?P<inline>(?:(?!\\\().)+?)\\\)
    | \\\[(?=[^\\=^]*+(?:\\[A-Za-z]|[=^]))(?P<block>.+?)\\\]
    | \\begin\{(?P<environment>\w+\*?)\}.*?\\end\{(?P=environment)\}""",
    re.VERBOSE | re.DOTALL,
)


@memoize(megabytes=5)
def render_document(markdown: str) -> Markup:
    return render_markdown(markdown, {})


@memoize(megabytes=1)
def render_title(markdown: str) -> Markup:
    return render_markdown(markdown, {}, is_inline=True)


def render_spoken_text(markdown: str) -> str:
    """Return plain text for an accessible name, which browsers compute without the formulas."""
    text = Markup(render_title(markdown).replace(Markup("<"), Markup(" <"))).striptags()
    return unicodedata.normalize("NFKC", text)


def render_markdown(
    markdown: str, images: Mapping[str, str], is_inline: bool = False, opens_tabs: bool = True
) -> Markup:
    """Render `markdown`. `images` maps an image's source to its data URI; others get no source."""
    parser = _create_parser()
    tokens = (parser.parseInline if is_inline else parser.parse)(markdown)
    for _, token in _iterate_tokens(tokens):
        if token.type == "image":
            token.attrs["src"] = images.get(str(token.attrs["src"]), "")
        elif token.type == "link_open":
            _configure_link(token, opens_tabs)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def find_images(markdown: str) -> Iterator[tuple[int, str]]:
    """Yield the line index and the source of each image."""
    for line_index, token in _list_tokens(markdown):
        if token.type == "image":
            yield line_index, str(token.attrs["src"])


def count_formula_characters(markdown: str) -> int:
    return sum(
        len(token.content) for _, token in _list_tokens(markdown) if token.type in _MATH_TOKENS
    )


def find_unused_definitions(markdown: str) -> set[int]:
    """Return the line indices of link definitions that nothing uses, such as `[//]: # (note)`."""
    environment: dict[str, Any] = {}
    tokens = _iterate_tokens(_create_parser().parse(markdown, environment))
    labels = {token.meta.get("label") for _, token in tokens}
    unused = [v for k, v in environment.get("references", {}).items() if k not in labels]
    unused += environment.get("duplicate_refs", [])
    return {index for definition in unused for index in range(*definition["map"])}


def find_markdown_errors(markdown: str) -> Iterator[tuple[int, str]]:
    """Yield a line index and a message wherever `markdown` would be shown wrongly or in part."""
    lines, column_count = markdown.split("\n"), 0
    for line_index, token in _list_tokens(markdown):
        if token.type in _MATH_TOKENS:
            try:
                convert_latex(token.content, is_block=False)
            except InputError as error:
                latex = " ".join(token.content.split())[:60]
                yield line_index, f"The formula “{latex}” is invalid: {error}."
        elif token.type == "inline":
            text = "".join(child.content for child in token.children or () if child.type == "text")
            if re.search(r"\\begin\{", text) or ("$" in text and re.search(r"\\[a-z]{2}", text)):
                yield line_index, _UNDELIMITED_FORMULA
        elif token.type in ("list_item_open", "blockquote_open"):
            if token.level + 1 >= MAX_NESTING_LEVEL:
                yield line_index, "Lists can be nested 9 deep, and quotations 19."
        elif token.type in ("table_open", "th_open"):
            column_count = column_count + 1 if token.type == "th_open" else 0
        elif token.type == "tr_open" and 0 < column_count < _count_cells(lines[line_index]):
            yield line_index, r"This row has more cells than its table. In a cell, write | as \|."


def _count_cells(row: str) -> int:
    return len(re.split(r"(?<!\\)\|", row.strip("|> \t")))


@lru_cache(maxsize=1)  # the checks of one passage share a parse
def _list_tokens(markdown: str) -> list[tuple[int, Token]]:
    return list(_iterate_tokens(_create_parser().parse(markdown)))


@cache
def _create_parser() -> MarkdownIt:
    from mdit_py_plugins.dollarmath import dollarmath_plugin  # slow to import

    parser = MarkdownIt(
        "commonmark", {"html": False, "maxNesting": MAX_NESTING_LEVEL, "store_labels": True}
    ).enable("table")
    # Without spaces and digits next to the delimiters, “$5 and $6” is not a formula.
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
    )
    parser.inline.ruler.before("escape", "formula", _tokenize_formula)
    parser.inline.ruler.at("emphasis", _tokenize_emphasis)
    parser.add_render_rule("text", lambda _, tokens, i, *__: str(render_label(tokens[i].content)))
    for name in _MATH_TOKENS:
        parser.add_render_rule(name, lambda _, tokens, i, *__: _render_formula(tokens[i]))
    return parser


def _render_formula(token: Token) -> str:
    try:
        return convert_latex(token.content, is_block=token.type != "math_inline")
    except InputError:
        return f'<code class="invalid-formula">{escape(token.content)}</code>'


def _tokenize_formula(state: StateInline, silent: bool) -> bool:
    end = min(state.posMax, state.pos + MAX_LATEX_LENGTH)
    if not (match := _DELIMITED_FORMULA.match(state.src, state.pos, end)):
        return False
    if not silent:
        token = state.push("math_inline" if match["inline"] else "math_inline_double", "math", 0)
        token.content = match["inline"] or match["block"] or match[0]
    state.pos = match.end()
    return True


def _tokenize_emphasis(state: StateInline, silent: bool) -> bool:
    """As in CommonMark, except next to CJK text, and in a product such as 2*3*4."""
    previous = state.src[state.pos - 1] if state.pos else " "
    delimiter_count = len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    following = state.src[state.pos : state.pos + 1] or " "
    # CJK text has no spaces, which CommonMark needs outside punctuation, as in **(GP)**은.
    is_cjk = any(unicodedata.east_asian_width(c) in "WFH" for c in (previous, following))
    for delimiter in state.delimiters[delimiter_count:]:
        if is_cjk and delimiter.marker == ord("*"):
            delimiter.open, delimiter.close = not following.isspace(), not previous.isspace()
        elif _OPERAND_END.match(previous):
            delimiter.open = False
            delimiter.close &= not following.isdigit()
    return True


def _configure_link(token: Token, opens_tab: bool) -> None:
    """Open the link in a new tab. A path from the root is one of the dashboard's pages."""
    token.attrs |= {"target": "_blank", "rel": "noreferrer"}
    if match := re.fullmatch(r"/(?!/)(.*)", str(token.attrs["href"])):
        token.attrs["data-link"] = match[1]
        if not opens_tab:
            token.attrs["data-event"] = json.dumps(
                {"type": "navigate", "link": match[1], "exact": True}
            )


def _iterate_tokens(blocks: Sequence[Token]) -> Iterator[tuple[int, Token]]:
    """Yield each block and inline token with the index of its line."""
    line_index = 0
    for block in blocks:
        line_index = block.map[0] if block.map else line_index
        yield line_index, block
        for token in block.children or ():
            yield line_index, token
            line_index += token.type.endswith("break") + token.content.count("\n")
