"""A table as LaTeX, in which any prompt or name stays text."""

import re
import unicodedata
from collections.abc import Iterable

from arena_core import Cell, Table, printable

_ESCAPES = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    # After \\ or a rule, these would be read as the start of an argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "≈": r"$\approx$",
    "−": "$-$",
    "→": r"$\rightarrow$",
}
# The accented letters and punctuation that pdfLaTeX sets with no package. Others stop it.
_SAFE = re.compile("[ -~À-ÏÑ-Ýß-ïñ-ýÿČčĆćĚěŁłŃńŇňŐőŒœŘřŚśŠšŰűŹ-ž–—‘’“”…±°§·£€µ]")


def latex(table: Table, name: str, title: str) -> str:
    numeric = [any(r[i].value is not None for r in table.rows) for i in range(len(table.columns))]
    lines = [
        r"% Needs \usepackage{booktabs} and \usepackage{graphicx}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_text(title)}}}",
        rf"\label{{tab:{name.encode('ascii', 'ignore').decode()}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join('r' if each else 'l' for each in numeric) or 'l'}}}",
        r"\toprule",
        _row(map(_text, table.columns)),
        r"\midrule",
        *(_row(map(_cell, row)) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        *([rf"\par\smallskip{{\footnotesize {_text(table.note)}\par}}"] if table.note else []),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(cell: Cell) -> str:
    small = ", ".join(filter(None, (cell.count, cell.detail)))
    text = _text(cell.text) + ("$^{*}$" if cell.flagged else "")
    return rf"{text} {{\scriptsize {_text(small)}}}" if small else text


def _text(text: str) -> str:
    text = unicodedata.normalize("NFC", printable(text))
    escaped = "".join(
        _ESCAPES.get(sign) or (sign if _SAFE.match(sign) else f"{{[}}U+{ord(sign):04X}{{]}}")
        for sign in text
    )
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # A pair would be set as one other sign.
