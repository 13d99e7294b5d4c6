"""Finds the few receipts that may hold a quote, so that a finding costs no more after a thousand calls."""

import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import chain

from agentgate.core.receipts import Receipt, scalars
from agentgate.findings.subjects import folded
from agentgate.text.normalise import Plain

_FEW_RECEIPTS = 64
_GRAM = 5
_CALLS_PER_SUBJECT = 10


class ReceiptIndex:
    """The successful calls of one conversation, by each run of five letters in their results. Thread-safe."""

    def __init__(self, receipts: Iterable[Receipt] = ()) -> None:
        self.tools: dict[str, None] = {}
        self._lock = threading.Lock()
        self._receipts: list[Receipt] = []
        self._indexed = 0
        self._by_gram: dict[str, list[Receipt]] = defaultdict(list)
        self._by_argument: dict[str, deque[Receipt]] = defaultdict(lambda: deque(maxlen=_CALLS_PER_SUBJECT))
        for receipt in receipts:
            self.add(receipt)

    def add(self, receipt: Receipt) -> None:
        with self._lock:
            self._receipts.append(receipt)
            if receipt.tool not in self.tools:
                self.tools = {**self.tools, receipt.tool: None}  # other threads may be reading it
            for argument in scalars(receipt.arguments):
                self._by_argument[folded(argument)].append(receipt)

    def holding(self, quote: str, subject: str) -> Iterator[Receipt]:
        """Those that may hold `quote`, latest first. Calls that were given `subject` come before all others."""
        quote, letters = quote.strip(), Plain(quote).letters
        with self._lock:
            about = list(self._by_argument.get(folded(subject), ()))
            likely = self._with_rarest_gram(letters)
        is_found = False
        for each in chain(reversed(about), reversed(likely)):
            if quote in each.text or letters in each.plain.letters:
                is_found = True
                yield each
        if not is_found:  # a quote that cuts a tag or an escape in two has other letters than its result
            yield from (each for each in reversed(self._receipts) if quote in each.text)

    def _with_rarest_gram(self, letters: str) -> list[Receipt]:
        if len(self._receipts) <= _FEW_RECEIPTS:
            return self._receipts
        for receipt in self._receipts[self._indexed :]:
            for gram in _grams(receipt.plain.letters):
                self._by_gram[gram].append(receipt)
        self._indexed = len(self._receipts)
        return min((self._by_gram.get(gram, []) for gram in _grams(letters)), key=len, default=self._receipts)


def _grams(letters: str) -> set[str]:
    return {letters[at : at + _GRAM] for at in range(len(letters) - _GRAM + 1)}
