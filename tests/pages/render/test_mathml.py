"""Formulas use only what MathML Core and styles/math.css lay out."""

from xml.etree import ElementTree

import pytest

from pages.render.mathml import convert_latex


def parse_formula(latex):
    return ElementTree.fromstring(convert_latex(latex, is_block=True))


def get_text(element):
    return "".join(element.itertext()).replace("\xa0", " ")


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\mathbf{x} \mathbf{Wx} \mathbf 1 \mathbf{\Sigma}", "𝐱𝐖𝐱𝟏𝚺"),
        (r"\boldsymbol{\theta\phi\epsilon} \bm{x1} \bm{\mathrm{x}}", "𝜽𝝓𝝐𝒙𝟏𝐱"),
        (r"\mathcal{GPL} \mathcal N \boldsymbol{\mathcal{X}}", "𝒢𝒫ℒ𝒩𝓧"),
        (r"\mathbb{RE} \mathds{1} \mathfrak{gR} \mathsf T", "ℝ𝔼𝟙𝔤ℜ𝖳"),
        (r"\text{5 min, {at} 95\% for $\mathbf x$}", "5 min, at 95% for 𝐱"),
        (r"\big\{ \Bigl\langle \bigg\|", "{⟨‖"),
        (r"a \not= b \not\in c := d \sim e", "a≠b∉c≔d∼e"),
        (r"\arg\max \operatorname{ReLU6}", "argmaxReLU6"),
        (r"x \label{eq} \tag{3}", "x(3)"),
        ("95%", "95%"),
    ],
)
def test_characters(latex, expected):
    assert get_text(parse_formula(latex)) == expected


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\begin{aligned} a &= b \\[4pt] &= c \\ \end{aligned}", [["a", "=b"], ["", "=c"]]),
        (r"a = b \\ c", [["a=b"], ["c"]]),
        (r"a &= \color{red} b \\ c &= d", [["a", "=b"], ["c", "=d"]]),
        (r"\begin{align} a&b \notag \\ c&d \end{align}", [["a", "b"], ["c", "d", "(1)"]]),
        (r"\begin{pmatrix} {c} & l \\ [r] & d \end{pmatrix}^2", [["c", "l"], ["[r]", "d"]]),
        (r"\begin{cases} z & \text{if } z \\ 0 \end{cases}", [["z", "if z"], ["0"]]),
        (r"\begin{array}{|l|r|} \hline a & b \\ \hline \end{array}", [["a", "b"]]),
        (r"\begin{eqnarray} {a} &=& b \end{eqnarray}", [["a", "=", "b"]]),
        (r"\sum_{\substack{i \\ j}}", [["i"], ["j"]]),
    ],
)
def test_cells(latex, expected):
    assert [list(map(get_text, row)) for row in parse_formula(latex).iter("mtr")] == expected


@pytest.mark.parametrize(
    ("latex", "path", "expected"),
    [
        (r"\mathrm{d}x", "mi[@mathvariant='normal']", "d"),
        (r"\Sigma x", "mi[@mathvariant='normal']", "Σ"),
        (r"\boxed{a+b}", "mrow[@notation='box']", "a+b"),
        (r"\overline{a+b}", "mrow[@notation='top']", "a+b"),
        (r"a \textcolor{teal}{b} c", "mstyle[@mathcolor='teal']", "b"),
        (r"\log p", "mo[@rspace='0.167em']", "log"),
        (r"a \pm b", "mo", "±"),
        (r"\max_x f", "munder", "maxx"),
        (r"\mathop{\mathbb{E}}_x f", "munder", "𝔼x"),
        (r"\underbrace{a}_{b}", "munder/munder", "a⏟"),
        (r"\binom{n}{k}^2", "msup/mrow", "(nk)"),
    ],
)
def test_layout(latex, path, expected):
    assert get_text(parse_formula(latex).find(f".//{path}")) == expected
