from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nngp_core.runtime.paths import ASSETS
from pages.render.documents import find_markdown_errors, render_document


def parse_html(markdown):
    return ElementTree.fromstring(f"<div>{render_document(markdown)}</div>")


@pytest.mark.parametrize(
    "text",
    ["2*3*4", "2**3**4", "a*b*c", "(1+2)*3*(4)", "$5 and $6", "$5-$6", "<b>x</b>", "<!-- x -->"],
)
def test_text_is_unchanged(text):
    (paragraph,) = parse_html(text)
    assert (paragraph.text, len(paragraph)) == (text, 0)


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("*emphasis*", "<p><em>emphasis</em></p>"),
        ("the *n*th", "<p>the <em>n</em>th</p>"),
        ("*so 2*3*4 it is*", "<p><em>so 2*3*4 it is</em></p>"),
        ("**가우시안 과정(GP)**은", "<p><strong>가우시안 과정(GP)</strong>은</p>"),
        ("これは**「重要」**です", "<p>これは<strong>「重要」</strong>です</p>"),
        ("是*“核”*。**注意：**GP", "<p>是<em>“核”</em>。<strong>注意：</strong>GP</p>"),
        ("GP**（核）**", "<p>GP<strong>（核）</strong></p>"),
        ("가 * 나 * 다", "<p>가 * 나 * 다</p>"),
        (r"\[1\] and \[a\_b\]", "<p>[1] and [a_b]</p>"),
        ("a\n\nb", "<p>a</p><p>b</p>"),
        ("- a\n- b", "<ul><li>a</li><li>b</li></ul>"),
        ("σ_w `σ_w`", "<p>σ<sub>w</sub> <code>σ_w</code></p>"),
        ("[a](javascript:x)", "<p>[a](javascript:x)</p>"),
        ("![a](https://example.org/a.png)", '<p><img src="" alt="a" /></p>'),
    ],
)
def test_commonmark(markdown, html):
    assert str(render_document(markdown)).replace("\n", "") == html


def test_links():
    external, internal = parse_html("[a](https://example.org) [b](/prior?depth=2)").iter("a")
    assert external.get("target") == "_blank"
    assert external.get("data-link") is None
    assert internal.get("data-link") == "prior?depth=2"


@pytest.mark.parametrize(
    ("markdown", "display"),
    [
        ("$K^{l+1}$", "inline"),
        (r"\(K^{l+1}\)", "inline"),
        ("So\n$$K^{l+1}$$", "block"),
        ("$$\nK^{l+1} % a comment\n$$", "block"),
        ("\\[\nK^{l+1}\n\\]", "block"),
        ("So\n\\begin{equation}\nK^{l+1}\n\\end{equation}", "block"),
    ],
)
def test_formula(markdown, display):
    formula = parse_html(markdown).find(".//math")
    assert formula.get("display") == display
    assert "".join(formula.find(".//msup").itertext()) == "Kl+1"


@pytest.mark.parametrize(
    "latex",
    [
        r"\text{<img/src=x>}",
        r"\text{&lt;b&gt;}",
        r"\text{</math><script>1</script>}",
        r"\operatorname{<b>x</b>}",
        r"\verb|<b>x</b>|",
        r"\unicode{3C}b\unicode{3E}",
        r"\href{javascript:x}{y}",
        r"\style{position:fixed}{y}",
        r"\class{alert}{y}",
        r"\fcolorbox{red;position:fixed}{blue}{y}",
        r'\color{red" onclick="x}y',
        r"\hspace{1em><b>}y",
        r"\mathbf{a<b}",
    ],
)
def test_latex_adds_no_html(latex):
    elements = list(parse_html(f"${latex}$").find("p").iter())[1:]
    foreign = [e for e in elements if e.get("class") != "invalid-formula"]
    assert elements
    assert all(element.tag.startswith("m") for element in foreign)
    assert not {"href", "style", "class", "onclick"} & {key for e in foreign for key in e.attrib}


@pytest.mark.parametrize(
    ("latex", "cause"),
    [
        (r"\frac{1}{2", "braces do not match"),
        ("}x{", "braces do not match"),
        (r"\begin{foo}x\end{foo}", "foo is not a known environment"),
        (r"\begin{cases}x", r"\end{cases} is missing"),
        (r"\begin{array}{p}x\end{array}", "may hold only l, c, r and |"),
        (r"\mathbff{x}", r"\mathbff is not a known command"),
        (r"\big\foo", r"\foo is not a known command"),
        (r"\text{a \alpha}", r"\alpha is not supported inside \text"),
        (r"\color{BrickRed}x", "is not a CSS colour"),
        ("a & b", "& is misplaced"),
        (r"\boxed{a \\ b}", r"\\ is misplaced"),
        ("95% of x", r"Write \% for a percent sign"),
        ("x^", "missing super script or subscript"),
        (r"\left( x", "extra left or missing right"),
        (r"\sigmaa", r"\sigmaa is not a known command"),
        (r"\def\a{\a\a}\a", r"\def is not supported"),
        ("{" * 2000 + "}" * 2000, "cannot be parsed"),
    ],
    ids=lambda value: value[:20],
)
def test_latex_errors(latex, cause):
    ((line_index, message),) = find_markdown_errors(f"One\ntwo ${latex}$")
    assert line_index == 1
    assert cause in message


@pytest.mark.parametrize(
    ("markdown", "line_index", "message"),
    [
        (r"Is $\frac{1}{2} it?", 0, "shown as text"),
        (r"Is $ \alpha $ it?", 0, "shown as text"),
        ("\\begin{align}\na\n\nb\n\\end{align}", 0, "shown as text"),
        ("".join("  " * level + "- a\n" for level in range(900)), 9, "nested 9 deep"),
        (">" * 20 + " a", 0, "quotations 19"),
        ("| a | b |\n|---|---|\n| 1 | 2 |\n| $|x|$ | 3 |", 3, "more cells"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_lost_text_errors(markdown, line_index, message):
    ((actual_index, actual_message),) = find_markdown_errors(markdown)
    assert actual_index == line_index
    assert message in actual_message


@pytest.mark.parametrize(
    "markdown", ["- " * 9 + "end", ">" * 19 + "end", "> a | b\n> -|-\n> | 1 | $\\|x\\|$ end |"]
)
def test_text_within_limits_is_shown(markdown):
    assert list(find_markdown_errors(markdown)) == []
    assert "end" in render_document(markdown)


LATEX_TOKENS = [*"{}^_&<>x1 ", r"\frac", r"\sqrt", r"\text", r"\left", r"\\", r"\begin{matrix}"]


@pytest.mark.slow
@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(LATEX_TOKENS), min_size=1, max_size=8))
def test_any_latex_gives_well_formed_html(tokens):
    assert len(parse_html(f"$$a{''.join(tokens)}a$$")) == 1


@pytest.mark.parametrize("path", sorted((ASSETS / "maths").glob("*.md")), ids=lambda p: p.stem)
def test_bundled_mathematics_is_valid(path):
    markdown = path.read_text(encoding="utf-8")
    assert list(find_markdown_errors(markdown)) == []
    assert "$" not in render_document(markdown)
