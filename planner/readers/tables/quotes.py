"""Find a stray quote, which would make one cell of all the rows up to the next."""

import re


def swallowing_row(block: str, delimiter: str, width: int) -> int | None:
    """The number, from 0, of the first row with a quoted cell whose lines are each as wide as a whole row."""
    breaks_in_cells, counted, row = 0, 0, 0
    for cell in re.finditer(rf'(?<![^\n{re.escape(delimiter)}])"(?:[^"]++|"")*+"', block):
        if breaks := cell[0].count("\n"):
            start, end = block.rfind("\n", 0, cell.start()) + 1, block.find("\n", cell.end())
            row, counted = row + block.count("\n", counted, cell.start()), cell.start()
            lines = block[start : end if end >= 0 else None].split("\n")
            if all(line.count(delimiter) >= width - 1 for line in lines if line.strip()):
                return row - breaks_in_cells
            breaks_in_cells += breaks
    return None
