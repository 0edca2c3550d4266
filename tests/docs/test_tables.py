"""The tables of the manual stay tables."""

import re

LONGEST_CELL = 120


def long_cells(page):
    """Cells that would be over a line long, with links and markup as a reader sees them."""
    prose = re.sub(r"(?ms)^```.*?^```$", "", page.text)
    for table in re.findall(r"(?m)^.*\|.*\n[-|: ]*-[-|: ]*\n(?:.*\|.*\n)*", prose):
        shown = re.sub(r"`|\*\*|\[|\]\([^)]*\)", "", table)
        cells = (cell.strip() for cell in re.split(r"(?<!\\)\||\n", shown))
        yield from (cell for cell in cells if len(cell) > LONGEST_CELL)


def test_no_table_cell_is_a_paragraph(page):
    assert list(long_cells(page)) == []


def test_a_paragraph_in_a_cell_is_found(draft):
    paragraph = " ".join(["It goes on."] * 11)
    link = f"[short]({'x' * 200})"
    for row in ("| {} | {} |", "|{}|{}|", "{} | {}"):
        rows = [row.format("a", "b"), row.format("---", "---"), row.format(link, paragraph)]
        assert list(long_cells(draft("\n".join([*rows, "", paragraph, ""])))) == [paragraph]
