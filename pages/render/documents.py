"""CommonMark with tables, and LaTeX as MathML. Raw HTML stays text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup, escape

from nngp_core import InputError
from nngp_core.runtime.cache import memoize
from pages.render.latex import convert_latex
from pages.render.markup import render_label

_MATH_TOKENS = ("math_inline", "math_inline_double", "math_block")
_OPERAND_END = re.compile(r"[0-9A-Za-zα-ω)²³₀-₉]")


@memoize(megabytes=5)
def render_document(markdown: str) -> Markup:
    return render_markdown(markdown, {})


@memoize(megabytes=1)
def render_title(markdown: str) -> Markup:
    return render_markdown(markdown, {}, is_inline=True)


def render_markdown(markdown: str, images: Mapping[str, str], is_inline: bool = False) -> Markup:
    """Render `markdown`. `images` maps an image's source to its data URI; others get no source."""
    parser = _create_parser()
    tokens = (parser.parseInline if is_inline else parser.parse)(markdown)
    for _, token in _iterate_tokens(tokens):
        if token.type == "image":
            token.attrs["src"] = images.get(str(token.attrs["src"]), "")
        elif token.type == "link_open":
            _configure_link(token)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def find_images(markdown: str) -> Iterator[tuple[int, str]]:
    """Yield the line index and the source of each image."""
    for line_index, token in _iterate_tokens(_create_parser().parse(markdown)):
        if token.type == "image":
            yield line_index, str(token.attrs["src"])


def find_latex_errors(markdown: str) -> Iterator[tuple[int, str]]:
    """Yield a line index and a message for each invalid formula."""
    for line_index, token in _iterate_tokens(_create_parser().parse(markdown)):
        if token.type in _MATH_TOKENS:
            try:
                convert_latex(token.content, is_block=False)
            except InputError as error:
                latex = " ".join(token.content.split())[:60]
                yield line_index, f"The formula “{latex}” is invalid: {error}."


@cache
def _create_parser() -> MarkdownIt:
    from mdit_py_plugins.dollarmath import dollarmath_plugin  # slow to import

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    # Without spaces and digits next to the delimiters, “$5 and $6” is not a formula.
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
    )
    parser.inline.ruler.at("emphasis", _tokenize_emphasis)
    parser.add_render_rule("text", lambda _, tokens, i, *__: str(render_label(tokens[i].content)))
    for name in _MATH_TOKENS:
        parser.add_render_rule(name, lambda _, tokens, i, *__: _render_formula(tokens[i]))
    return parser


def _render_formula(token: Token) -> str:
    try:
        return convert_latex(token.content.strip(), is_block=token.type != "math_inline")
    except InputError:
        return f'<code class="invalid-formula">{escape(token.content)}</code>'


def _tokenize_emphasis(state: StateInline, silent: bool) -> bool:
    """As in CommonMark, except that the asterisks of a product such as 2*3*4 stay text."""
    previous, delimiter_count = state.src[state.pos - 1 : state.pos], len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    if _OPERAND_END.match(previous):
        for delimiter in state.delimiters[delimiter_count:]:
            delimiter.open = False
            delimiter.close &= not state.src[state.pos : state.pos + 1].isdigit()
    return True


def _configure_link(token: Token) -> None:
    """Open the link in a new tab. A path from the root is one of the dashboard's pages."""
    token.attrs |= {"target": "_blank", "rel": "noreferrer"}
    if match := re.fullmatch(r"/(?!/)(.*)", str(token.attrs["href"])):
        token.attrs["data-link"] = match[1]


def _iterate_tokens(blocks: Sequence[Token]) -> Iterator[tuple[int, Token]]:
    """Yield each block and inline token with the index of its line."""
    line_index = 0
    for block in blocks:
        line_index = block.map[0] if block.map else line_index
        yield line_index, block
        for token in block.children or ():
            yield line_index, token
            line_index += token.type.endswith("break") + token.content.count("\n")
