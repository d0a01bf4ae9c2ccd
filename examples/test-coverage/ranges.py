"""Page ranges as people type them, such as `1-3,7,10-`."""


def parse(text, last):
    """The pages that `text` names, sorted. An open end means the first page or `last`.

    Raises ValueError for a range that runs backwards or leaves the document.
    """
    pages = set()
    for part in text.split(","):
        start, dash, end = part.strip().partition("-")
        if dash:
            low, high = int(start or 1), int(end or last)
        else:
            low = high = int(start)
        if low > high:
            raise ValueError(f"{part} runs backwards")
        if low < 1 or high > last:
            raise ValueError(f"{part} is outside 1-{last}")
        pages.update(range(low, high + 1))
    return sorted(pages)


def describe(pages):
    """The text that names these pages, with neighbours joined into ranges."""
    runs = []
    for page in sorted(set(pages)):
        if runs and runs[-1][1] == page - 1:
            runs[-1][1] = page
        else:
            runs.append([page, page])
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in runs)
