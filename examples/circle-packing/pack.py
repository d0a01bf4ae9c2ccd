"""Prints 26 circles that fit in the unit square, one `x y r` line each."""

COLUMNS = 6

for index in range(26):
    row, column = divmod(index, COLUMNS)
    print((column + 0.5) / COLUMNS, (row + 0.5) / COLUMNS, 0.499 / COLUMNS)
