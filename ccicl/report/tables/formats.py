"""Tables as Markdown, LaTeX and CSV. In each, a name or a reply stays text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from ccicl.report.tables.table import CsvLine, Line, Table, Value
from ccicl_core.files import as_csv
from ccicl_core.markdown import markdown_text, without_controls

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # After \\ they would be its arguments.
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    "\n": r"\newline{}",
    "\t": " ",
    "\u00a0": "~",
    "\u00b1": r"$\pm$",
    "\u0394": r"$\Delta$",
    "\u2013": "--",
    "\u2014": "---",
    "\u2018": "`",
    "\u2019": "'",
    "\u201c": "``",
    "\u201d": "''",
    "\u2026": r"\dots{}",
}
LATEX_PACKAGES = r"\usepackage[T1]{fontenc}\usepackage{array,booktabs,graphicx,longtable}"
_ITALIC, _SMALL = r"\itshape", r"\scriptsize"
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


def as_markdown(table: Table, *, titled: bool = True) -> str:
    def cell(value: Value, kind: str) -> str:
        text = markdown_text(value.text.strip())
        text = {"heading": f"**{text}**", "published": f"*{text}*"}.get(kind, text) if text else ""
        text, small = f"**{text}**" if value.is_best else text, markdown_text(value.small)
        return f"{text}{f'<sup>{value.mark}</sup>' * bool(value.mark)}{f' ({small})' if small and text else small}"

    def row(cells: Sequence[str]) -> str:
        return f"| {' | '.join([*cells, *[''] * (table.width - len(cells))])} |"

    spread = ([_heading(value, place) for value in values for place in range(value.span)] for values in table.header)
    lines = [row([markdown_text(" ".join(filter(None, names))) for names in zip(*spread, strict=True)])]
    lines.append(row(["---", *["---" if table.is_prose else "---:"] * (table.width - 1)]))
    lines += [
        row([text for value in line.values for text in (cell(value, line.kind), *[""] * (value.span - 1))])
        for line in table.lines
    ]
    notes = [f"- {f'<sup>{mark}</sup> ' * bool(mark)}{markdown_text(note)}" for mark, note in table.notes]
    return "\n".join([*[f"## {markdown_text(table.title)}", ""] * titled, *lines, "", *notes, ""])


def _heading(value: Value, place: int) -> str:
    """Markdown has no cell that spans columns, so its text is in each, and its small print in the first."""
    return f"{value.text} ({value.small})" if value.small and not place else value.text


def latex_text(text: str) -> str:
    """What pdfLaTeX has no glyph for is written as its code point, so that the file always compiles."""

    def written(character: str) -> str:
        is_latin = character < "\x7f" or (character <= "\xff" and unicodedata.category(character) in ("Lu", "Ll"))
        return _LATEX.get(character) or (character if is_latin else f"(U+{ord(character):04X})")

    return "".join(map(written, re.sub(r"\n\s*", "\n", without_controls(text).strip())))


def as_latex(table: Table, name: str) -> str:
    head = [r"\toprule", *(row for values in table.header for row in _latex_rows(Line("ours", values), table))]
    body = [*(row for line in table.lines for row in _latex_rows(line, table)), r"\bottomrule"]
    # LaTeX numbers its tables itself.
    title = re.sub(r"\A((?:Table|Figure) \d+): (.*)", r"\2 (the paper's \1)", table.title)
    caption = rf"\caption{{{latex_text(title)}}}\label{{tab:{name}}}"
    notes = " ".join(rf"\textsuperscript{{{mark}}}" * bool(mark) + latex_text(note) for mark, note in table.notes)
    if table.is_prose:  # It may run over several pages.
        last = max(0.2, 0.72 - 0.125 * (table.width - 2))
        columns = _column(0.2) + _column(0.09) * (table.width - 2) + _column(last)
        lines = [rf"{{\footnotesize\begin{{longtable}}{{{columns}}}", rf"{caption} \\", *head, r"\midrule\endhead"]
        lines += [*body, r"\end{longtable}", rf"\noindent {notes}\par}}"]
    else:
        lines = [r"\begin{table*}", r"\centering", caption, r"\smallskip"]
        lines += [r"\resizebox*{!}{\ifdim\totalheight>0.8\textheight 0.8\textheight\else\totalheight\fi}{%"]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (table.width - 1)}}}", *head, r"\midrule", *body, r"\end{tabular}}}"]
        lines += [rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize\raggedright {notes}}}", r"\end{table*}"]
    return "\n".join([f"% Needs {LATEX_PACKAGES}", *lines, ""])


def _latex_rows(line: Line, table: Table) -> Iterator[str]:
    """The small print goes beneath, which takes a row of its own where cells are not paragraphs."""

    def row(texts: Iterable[str]) -> str:
        cells = zip(line.values, texts, strict=True)
        return " & ".join(
            rf"\multicolumn{{{value.span}}}{{c}}{{{text}}}" if value.span > 1 else text for value, text in cells
        )

    texts = [
        (rf"\textbf{{{latex_text(value.text)}}}" if value.is_best else latex_text(value.text))
        + rf"\rlap{{\textsuperscript{{{value.mark}}}}}" * bool(value.mark)
        for value in line.values
    ]
    smalls = [value.small and f"{_SMALL} {latex_text(value.small)}" for value in line.values]
    if table.is_prose:
        texts = [rf"{text}\newline{{{small}}}" if small else text for text, small in zip(texts, smalls, strict=True)]
    if line.kind == "heading":
        yield rf"\multicolumn{{{table.width}}}{{{_column(0.95) if table.is_prose else 'l'}}}{{\bfseries {texts[0]}}} \\"
        return
    yield rf"{row(f'{_ITALIC} {text}' if line.kind == 'published' else text for text in texts)} \\"
    if any(smalls) and not table.is_prose:
        yield rf"{row(smalls)} \\"


def _column(share: float) -> str:
    return rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"


def csv_lines(records: Iterable[CsvLine]) -> Iterator[str]:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def line(cells: Iterable[object]) -> str:
        return as_csv([map(_inert, cells)])

    for number, record in enumerate(records):
        if not number:
            yield f"\ufeff{line(record)}"  # Without the mark, Excel does not read UTF-8.
        yield line(record.values())


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return without_controls(f"'{cell}" if _FORMULA.match(cell) else cell)
