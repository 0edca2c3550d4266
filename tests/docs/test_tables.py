"""The manual stays short, and its tables stay tables."""

import re

MOST_WORDS, LONGEST_CELL = 29_000, 120


def long_cells(page):
    """Cells that would be over a line long, with links and markup as a reader sees them."""
    prose = re.sub(r"(?ms)^```.*?^```$", "", page.text)
    for table in re.findall(r"(?m)^.*\|.*\n[-|: ]*-[-|: ]*\n(?:.*\|.*\n)*", prose):
        shown = re.sub(r"`|\*\*|\[|\]\([^)]*\)", "", table)
        cells = (cell.strip() for cell in re.split(r"(?<!\\)\||\n", shown))
        yield from (cell for cell in cells if len(cell) > LONGEST_CELL)


def test_the_manual_keeps_to_its_size(repository, manual):
    texts = [page.text for page in manual.values()]
    texts.append((repository / "README.md").read_text(encoding="utf-8"))
    assert sum(len(text.split()) for text in texts) <= MOST_WORDS


def test_no_table_cell_is_a_paragraph(page):
    assert list(long_cells(page)) == []


def test_a_paragraph_in_a_cell_is_found(draft):
    paragraph = " ".join(["It goes on."] * 11)
    link = f"[short]({'x' * 200})"
    for row in ("| {} | {} |", "|{}|{}|", "{} | {}"):
        rows = [row.format("a", "b"), row.format("---", "---"), row.format(link, paragraph)]
        assert list(long_cells(draft("\n".join([*rows, "", paragraph, ""])))) == [paragraph]
