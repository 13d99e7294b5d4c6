"""The owner that a table or a list gives a name: another cell of its row, or what stands over the whole."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from agentgate.core.outline import Sentence
from agentgate.extract.mention import Mention
from agentgate.rules.code.likeness import parts
from agentgate.rules.code.ownership.subjects import Subject, Subjects
from agentgate.rules.code.ownership.ties import KINDS, SORTS
from agentgate.rules.code.resolving.company import Companies
from agentgate.text.words import words

_ROWS = 16
_Cells = dict[int, list[Mention]]


class Layout:
    def __init__(self, subjects: Subjects, companies: Companies) -> None:
        self.companies = companies
        self.subjects, self.reading, self.outline = subjects, subjects.reading, subjects.outline
        self._cells: dict[int, _Cells] = {}
        self._pairs: dict[tuple[int, int, int], bool] = {}
        self._over: dict[tuple[int, int], Subject | None] = {}

    @cached_property
    def _runs(self) -> dict[int, list[int]]:
        """For each row and item, the indexes of the sentences that open the rows or items of its table or list."""
        runs: dict[int, list[int]] = {}
        open_runs: dict[tuple[str, int], list[int]] = {}
        for at, each in enumerate(self.outline.sentences):
            block = each.block
            if block.kind not in ("row", "item"):
                open_runs.clear()
                continue
            open_runs = {key: run for key, run in open_runs.items() if key[1] <= block.level}
            run = runs[each.start] = open_runs.setdefault((block.kind, block.level), [])
            if not run or self.outline.sentences[at - 1].block is not block:
                run.append(at)
        return runs

    def cells(self, sentence: Sentence) -> _Cells:
        """The names that open each cell, by column. An item is a row of one cell."""
        if sentence.start not in self._cells:
            cells = self._cells[sentence.start] = defaultdict(list)
            tokens, column, is_open = self.subjects.phrase(sentence).tokens, 0, True
            for at, each in enumerate(tokens):
                is_whole = bool(each.word) and all(one.word in ("|", ",", ":") for one in tokens[at + 1 : at + 2])
                if each.word == "|":
                    column, is_open = column + 1, True
                elif is_open and each.mention and (not each.word or is_whole):
                    cells[column].append(each.mention)
                elif each.word not in (",", "/", "and", "or", "(", ")", "."):
                    is_open = False
        return self._cells[sentence.start]

    def column(self, mention: Mention) -> int | None:
        sentence = self.reading.sentence(mention)
        if sentence.start not in self._runs or sentence.start - sentence.block.start > 4:
            return None
        return next((column for column, found in self.cells(sentence).items() if mention in found), None)

    def rows(self, mention: Mention) -> list[_Cells]:
        run = self._runs[self.reading.sentence(mention).start]
        return [self.cells(self.outline.sentences[at]) for at in run[:_ROWS]]

    def in_row(self, mention: Mention) -> Subject | None:
        """Two columns are owner and member if they are so in most rows."""
        column, sentence = self.column(mention), self.reading.sentence(mention)
        if column is None:
            return None
        for other, found in list(self.cells(sentence).items()):
            key = (self._runs[sentence.start][0], column, other)
            if other == column or len(found) != 1:
                continue
            if key not in self._pairs:
                self._pairs[key] = False
                pairs = [
                    (row[other][0], each)
                    for row in self.rows(mention)
                    if row.get(other)
                    for each in row.get(column, ())
                ]
                held = [self._has(owner, each) for name, each in pairs if (owner := self.subjects.named(name))]
                self._pairs[key] = sum(held) >= max(2, len(held) / 2)
            if self._pairs[key] and (owner := self.subjects.named(found[0])):
                return Subject(owner.definitions, owner.start, True)
        return None

    def over(self, mention: Mention) -> Subject | None:
        """What the heading or the opening sentence names, if it has most of the column."""
        if (column := self.column(mention)) is None:
            return None
        sentence = self.reading.sentence(mention)
        key = (self._runs[sentence.start][0], column)
        if key not in self._over:
            self._over[key] = None
            names = [each for row in self.rows(mention) for each in row.get(column, ())]
            for owner in chain(self.above(sentence), self._described(mention)) if len(names) > 2 else ():
                if (held := sum(self._has(owner, each) for each in names)) >= max(2, 0.6 * len(names)):
                    if self.is_outdone(mention, held):
                        break
                    self._over[key] = Subject(owner.definitions, owner.start, True)
                    break
        return self._over[key]

    def is_outdone(self, mention: Mention, held: int) -> bool:
        """Whether something else has more of its list."""
        company = self.companies.of(mention)
        return company is not None and company.hits > held and company.holder.kind != "module"

    def _described(self, mention: Mention) -> Iterator[Subject]:
        """The class that has the list, if a word of its name stands over it."""
        company = self.companies.of(mention)
        if company and company.is_strong and company.holder.kind == "class":
            over = {word for each in self._over_it(self.reading.sentence(mention)) for word in words(each.text)}
            if over & (set(parts(company.holder.name)) - SORTS - KINDS):
                yield Subject([company.holder], -1, True)

    def above(self, sentence: Sentence) -> Iterator[Subject]:
        return (subject for each in self._over_it(sentence) for subject in self.subjects.of(each))

    def _over_it(self, sentence: Sentence) -> Iterator[Sentence]:
        """What introduces its list or table, and then its heading."""
        if run := self._runs.get(sentence.start):
            before = self.outline.sentences[max(0, run[0] - 1 - (sentence.block.kind == "row")) : run[0]]
            yield from (each for each in reversed(before) if each.block.kind not in ("code", "heading", "row"))
        if heading := self._headings.get(sentence.start):
            yield heading

    @cached_property
    def _headings(self) -> dict[int, Sentence | None]:
        headings: dict[int, Sentence | None] = {}
        last = None
        for each in self.outline.sentences:
            headings[each.start] = last
            last = each if each.block.kind == "heading" else last
        return headings

    def _has(self, owner: Subject, name: Mention) -> bool:
        return bool(self.subjects.scopes.step(self.subjects.scope(owner), name.text))
