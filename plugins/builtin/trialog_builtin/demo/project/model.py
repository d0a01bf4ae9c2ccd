"""A character-level language model: n-gram counts, each order backing off to the one below.

evaluate.py calls Model(text) once, then predict() and observe() in turn for each unseen byte.
Only the standard library is available, and no file can be opened.
"""

from collections import Counter

ORDER = 2  # 1..7, the bytes of context
DISCOUNT = 0.2  # 0.05..0.99, taken from every count and passed to the order below
PRIOR = 8.0  # 0.05..20 log, further weight for the order below
ADAPTATION = 0.0  # 0..4, how much a byte counts when it is met during the test
VARIETY = 0.0  # 0..1, how far lower orders count distinct contexts instead of occurrences


class Model:
    def __init__(self, text: bytes) -> None:
        self.context = b""
        self.followers: dict[bytes, dict[int, float]] = {}
        variety: Counter[bytes] = Counter()
        for size in range(ORDER + 1, 0, -1):
            grams = Counter(text[i : i + size] for i in range(len(text) - size + 1))
            for gram, count in grams.items():
                weight = count + VARIETY * (variety.get(gram, count) - count)
                self.followers.setdefault(gram[:-1], {})[gram[-1]] = weight
            variety = Counter(gram[1:] for gram in grams)

    def predict(self) -> list[float]:
        """The probability of each of the 256 bytes coming next."""
        odds, left = [0.0] * 256, 1.0
        for start in range(len(self.context) + 1):
            if counts := self.followers.get(self.context[start:]):
                share = left / (sum(counts.values()) + PRIOR)
                for byte, count in counts.items():
                    if count > DISCOUNT:
                        odds[byte] += (count - DISCOUNT) * share
                        left -= (count - DISCOUNT) * share
        floor = max(left, 1e-12) / 256
        return [it + floor for it in odds]

    def observe(self, byte: int) -> None:
        """The byte that did come next."""
        for start in range(len(self.context) + 1):
            counts = self.followers.setdefault(self.context[start:], {})
            counts[byte] = counts.get(byte, 0.0) + ADAPTATION
        self.context = (self.context + bytes([byte]))[-ORDER:]
