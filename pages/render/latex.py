"""Rewrite LaTeX into the subset that latex2mathml converts correctly.

The library accepts any environment, ends no declaration with its cell, and prints the commands
in text. So each table becomes a `matrix` of groups, whose classes styles/math.css lays out.
"""

import re
from collections.abc import Iterator
from itertools import cycle

from nngp_core import InputError

MAX_LATEX_LENGTH = 5000

type Rows = list[list[str]]  # the LaTeX of each cell

# Name: the column specification, the LaTeX that begins each cell, and the two delimiters.
_ENVIRONMENTS = {
    **dict.fromkeys(
        ["align", "aligned", "alignat", "alignedat", "flalign", "split", "eqalign"],
        ("RL", r"\displaystyle{}", ".", "."),
    ),
    **dict.fromkeys(
        ["equation", "math", "displaymath", "gather", "gathered", "multline", "displaylines"],
        ("c", r"\displaystyle ", ".", "."),
    ),
    "eqnarray": ("rcl", r"\displaystyle ", ".", "."),
    "array": ("c", "", ".", "."),
    "matrix": ("c", "", ".", "."),
    "smallmatrix": ("c", r"\scriptstyle ", ".", "."),
    "pmatrix": ("c", "", "(", ")"),
    "bmatrix": ("c", "", "[", "]"),
    "Bmatrix": ("c", "", r"\{", r"\}"),
    "vmatrix": ("c", "", "|", "|"),
    "Vmatrix": ("c", "", r"\|", r"\|"),
    "cases": ("l", "", r"\{", "."),
    "dcases": ("l", r"\displaystyle ", r"\{", "."),
    "rcases": ("l", "", ".", r"\}"),
}
_TOP_RULE = r"\class{tex-top-rule}{}"
_ALIASES = {
    **dict.fromkeys([r"\mathds", r"\mathbbm"], r"\mathbb"),
    **dict.fromkeys([r"\lvert", r"\rvert"], "|"),
    **dict.fromkeys([r"\lVert", r"\rVert"], r"\|"),
    **dict.fromkeys([r"\hline", r"\hdashline"], _TOP_RULE),
    **dict.fromkeys([r"\notag", r"\nonumber"], r"\class{tex-notag}{}"),
    **dict.fromkeys([r"\mathclap", r"\mathllap", r"\mathnormal"], " "),
    **dict.fromkeys([r"\mathbfit", r"\mathbold"], r"\bm"),
    **dict.fromkeys([r"\mathrm", r"\mathup"], r"\mathrm "),  # without the space, d is italic
    r"\arg": r"\operatorname{arg}",
    r"\sim": r"\thicksim",  # the library's is the ASCII tilde
    ":=": r"\coloneq ",
    "%": r"\%",
}
_TOKEN = re.compile(
    r"""(?P<text_command>\\(?:text(?:bf|it|md|normal|rm|sf|tt|up)?|emph|[fhm]box|tag\*?
        |colorbox\{[^{}]*\}))\s*\{(?P<text>(?:\\.|[^\\{}]|\{(?:\\.|[^\\{}]|\{[^{}]*\})*\})*)\}
    | \\begin\s*\{(?P<environment>[^{}]*)\}
        (?:\[(?:[tb]|(?P<alignment>[lcr]))\])?
        (?:(?:(?<=\{array\})|(?<=\{array\}\[.\])|(?<=at\})|(?<=at\*\}))\s*\{(?P<columns>[^{}]*)\})?
    | \\operatorname\*?\s*\{(?P<operator>[^{}]*[^{}A-Za-z\s][^{}]*)\}
    | (?P<ignored>%.*\n|\\label\s*\{[^{}]*\})
    | (?P<newline>\\\\\*?(?:\[\s*-?[\d.]+\s*[a-z]{2}\s*\])?|\\cr\b|\\newline\b)
    | \\not\s*(?P<negated>[=<>]|\\[A-Za-z]+)
    | \\end\s*\{[^{}]*\} | \\verb(?P<quote>\W).*?(?P=quote) | \\[A-Za-z]+ | := | %.* | \\?[\s\S]""",
    re.VERBOSE,
)
# These add links and styles, or define macros, whose expansion can grow exponentially.
_UNSUPPORTED_COMMAND = re.compile(
    r"\\(href|url|style|class|cssId|def|let|(re)?new(command|environment))(?![A-Za-z])"
)
_MATH_COMMAND = re.compile(
    r"\\math(b[bf]|cal|frak|it|rm|scr|sf(bf)?(it)?|tt|bin|choice|close|inner|op(en)?|ord|punct|rel"
    r"|ring|rlap|strut)"
)


def normalize_latex(latex: str) -> str:
    """Return equivalent LaTeX for latex2mathml, or raise InputError with the cause."""
    if len(latex) > MAX_LATEX_LENGTH:
        raise InputError(f"it is longer than {MAX_LATEX_LENGTH} characters")
    if command := _UNSUPPORTED_COMMAND.search(latex):
        raise InputError(f"{command[0]} is not supported")
    latex = re.sub(r"\\(bm|boldsymbol)\{\\mathrm\b", r"{\\mathbf", latex)  # fonts do not combine
    rows = _parse_rows(_TOKEN.finditer(latex), "")
    if len(rows) == 1:
        return _join_rows(rows)
    return _format_table("aligned" if max(map(len, rows)) > 1 else "gathered", "", rows)


def _parse_rows(tokens: Iterator[re.Match[str]], terminator: str) -> Rows:
    """Consume `tokens` up to `terminator`, or all of them if it is empty."""
    rows = [[""]]
    for token in tokens:
        if terminator and token[0].replace(" ", "") == terminator:
            return rows
        if token["newline"]:
            rows.append([""])
        elif token[0] == "&":
            rows[-1].append("")
        else:
            rows[-1][-1] += _rewrite_token(token, tokens)
    if terminator:
        raise InputError(
            "its braces do not match" if terminator == "}" else f"{terminator} is missing"
        )
    return rows


def _rewrite_token(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> str:
    """Rewrite `token`, with the rest of the group or environment that it opens."""
    source = _ALIASES.get(token[0], token[0])
    if token["ignored"]:
        return " "
    if token["text_command"]:
        return _rewrite_text(token["text_command"], token["text"])
    if token["operator"]:
        return rf"\mathop{{\mathrm{{{token['operator']}}}}}"
    if token["negated"]:
        return f"\\mathrel{{{token['negated']}\N{COMBINING LONG SOLIDUS OVERLAY}}}"
    if name := token["environment"]:
        columns = token["columns"] if name == "array" else token["alignment"]
        return _format_table(name, columns or "", _parse_rows(tokens, rf"\end{{{name}}}"))
    if source == "{":
        return f"{{{_join_rows(_parse_rows(tokens, '}'))}}}"
    if source == "}":
        raise InputError("its braces do not match")
    if source.startswith(r"\end"):
        raise InputError(f"{source} is misplaced")
    if source.startswith("%"):
        raise InputError(r"% hides the rest of it. Write \% for a percent sign")
    if source.startswith(r"\math") and not _MATH_COMMAND.fullmatch(source.strip()):
        raise InputError(f"{source} is not a known command")
    return source


def _rewrite_text(command: str, text: str) -> str:
    """Split `text` at its formulas, and write its special characters as character references."""
    if command.startswith(r"\tag"):
        label = _rewrite_text(r"\text", text if command.endswith("*") else f"({text})")
        return rf"\class{{tex-tag}}{label}"
    if command == r"\fbox":
        return r"\boxed" + _rewrite_text(r"\text", text)
    parts = [text] if "color" in command else re.split(r"(?<!\\)\$(.+?)(?<!\\)\$", text)
    parts[1::2] = [f"{{{normalize_latex(formula)}}}" for formula in parts[1::2]]
    for index in range(0, len(parts), 2):
        part = re.sub(r"\\[ ,;:]|[\s~]+", "&#160;", parts[index])
        part = re.sub(r"\\([{}%$&#_])|(%)", lambda match: f"&#{ord(match[0][-1])};", part)
        if unsupported := re.search(r"\\([A-Za-z]+|.)|\$", part):
            raise InputError(f"{unsupported[0]} is not supported inside {command}")
        parts[index] = f"{command}{{{re.sub('[{}]', '', part)}}}"
    return f"{{{''.join(parts)}}}"


def _format_table(name: str, columns: str, rows: Rows) -> str:
    if name.removesuffix("*") not in _ENVIRONMENTS:
        raise InputError(f"{name} is not a known environment")
    if not re.fullmatch(r"(([|\s]*[lcr])+[|\s]*)?", columns):
        raise InputError(f"the columns “{columns}” may hold only l, c, r and |")
    default_columns, prefix, left, right = _ENVIRONMENTS[name.removesuffix("*")]
    classes = [
        f"tex-{letter}{' tex-left-rule' * bool(before)}{' tex-right-rule' * bool(after)}"
        for before, letter, after in re.findall(r"(\|*)\s*(\w)\s*(\|*)", columns or default_columns)
    ]
    if len(rows) > 1 and not "".join(rows[-1]).replace(_TOP_RULE, "").strip():
        bottom_rule = rows.pop()[0].replace("top", "bottom")
        rows[-1][0] += bottom_rule
    if name == "align":
        numbered = (row for row in rows if not re.search("tex-(no)?tag", "".join(row)))
        for number, row in enumerate(numbered, 1):
            row += [""] * (len(row) % 2) + [_rewrite_text(r"\tag", str(number))]
    cells = [
        [rf"\class{{{c}}}{{{prefix}{cell}}}" for cell, c in zip(row, cycle(classes))]
        for row in rows
    ]
    return rf"{{\left{left}\begin{{matrix}}{{}}{_join_rows(cells)}\end{{matrix}}\right{right}}}"


def _join_rows(rows: Rows) -> str:
    return r"\\ ".join(map("&".join, rows))
