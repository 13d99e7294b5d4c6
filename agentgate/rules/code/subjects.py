"""What a stretch of prose is about: the classes, functions and modules that its names, nouns and pronouns stand for."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from agentgate.core.outline import Sentence
from agentgate.extract.mention import Mention
from agentgate.rules.code.likeness import folded
from agentgate.rules.code.phrases import Phrase, Token
from agentgate.rules.code.resolver import Resolver
from agentgate.rules.code.scopes import Scope
from agentgate.rules.code.ties import DETERMINERS, KINDS, PRONOUNS, SORTS, Facet, Tie, is_noun, ties
from agentgate.sources.definitions import Definition
from agentgate.sources.definitions.definition import Kind

_OWNER_KINDS = ("class", "function", "module", "alias")
_CAPITALS = re.compile(r"\n([A-Z][A-Za-z0-9]*[a-z])(?=\n)")
_FUNCTION: tuple[Kind, ...] = ("function",)
_MOST_NAMESAKES = 4
_MOST_SUBJECTS = 12


@dataclass(eq=False)
class Subject:
    definitions: list[Definition]
    start: int
    is_named: bool
    """The draft spells its name. An ordinary word may mean something wider, such as the process or the product."""
    _scopes: dict[Facet, Scope] = field(default_factory=dict)


class Subjects:
    def __init__(self, resolver: Resolver, as_member: Callable[[Mention], list[Definition]]) -> None:
        self.resolver, self.reading, self.scopes = resolver, resolver.reading, resolver.scopes
        self.table, self.index, self.outline = resolver.table, resolver.index, resolver.reading.outline
        self._as_member = as_member
        self._phrases: dict[int, Phrase] = {}
        self._named: dict[Mention, Subject | None] = {}
        self._nouns: dict[tuple[str, bool], list[Definition]] = {}
        self._of_sentence: dict[int, list[Subject]] = {}

    def phrase(self, sentence: Sentence) -> Phrase:
        if sentence.start not in self._phrases:
            self._phrases[sentence.start] = Phrase(sentence, self.reading.in_sentence(sentence.start))
        return self._phrases[sentence.start]

    def named(self, mention: Mention) -> Subject | None:
        if mention not in self._named:
            self._named[mention] = None  # two names can each be read as the other's owner
            found = [each for each in self._meaning(mention) if self._can_own(each)]
            name = mention.text.lower()
            is_product = mention.marking == "bare" and self._is_product(name)
            is_named = not (is_product and not mention.is_called) and not (
                mention.kind == "word" and name == mention.text
            )
            self._named[mention] = Subject(found, mention.start, is_named) if found else None
        return self._named[mention]

    def _can_own(self, each: Definition) -> bool:
        return (
            each.kind in _OWNER_KINDS
            or bool(each.kind == "attribute" and not each.path.endswith(".py") and self.scopes.options([each]).members)
            or (
                each.kind in ("attribute", "parameter")
                and any(one.kind == "class" for one in self.scopes.members([each]).owners)
            )
        )

    def _meaning(self, mention: Mention) -> list[Definition]:
        if mention.kind not in ("name", "word"):
            return []
        if mention.text[0].islower() and "." not in mention.text and not mention.parent:
            if (
                mention.kind == "word"
                and not mention.is_labelled
                and self.reading.sentence(mention).block.kind != "row"
            ):
                return self._classes([mention.text], is_wide=False)
            if found := self._as_member(mention):
                return found
            if mention.is_plain and not mention.is_called and (found := self._classes([mention.text], is_wide=False)):
                return found + self.resolver.resolve(mention).definitions
        return self.resolver.resolve(mention).definitions or (
            self._functions(mention.text) if mention.is_called else []
        )

    def _functions(self, name: str) -> list[Definition]:
        """Every function of that name, if there are few enough to know them all."""
        is_few = "." not in name and self.table.count_files(name) <= 12
        return list(self.table.named(name, _FUNCTION, most_files=6)) if is_few else []

    def _may_be_type(self, name: str) -> bool:
        texts = (self.table.library.read(path) for path in self.index.files_with(name))
        return any(f"class {name}" in text or f"interface {name}" in text for text in texts) or (
            self.index.is_small and bool(self.table.types(name))
        )

    def meant_by(self, tie: Tie, mention: Mention) -> Subject | None:
        """What a name, a few nouns or a pronoun stands for. With no tokens, the subject of the sentence."""
        sentence, tokens = self.reading.sentence(mention), tie.owner
        if not tokens:
            return self.opening(sentence) or _either([each for each in self.of(sentence) if each.start < mention.start])
        last = tokens[-1]
        if last.word in PRONOUNS:
            return self._antecedent(last, sentence)
        if last.mention and (not last.word or last.mention.is_labelled) and (found := self.named(last.mention)):
            return found
        if not last.word:
            return None
        words = [_spelling(each) for each in tokens]
        if tie.sort == "options" and (options := self._pair([words[-1], tie.sort])):
            return Subject(options, last.start, False)
        if pair := self._pair(words[-2:]) if len(words) > 1 else None:
            return Subject(pair, tokens[-2].start, True)
        if last.is_capital and last.start > sentence.start and (exact := self._classes(words[-1:], is_wide=False)):
            return Subject(exact, last.start, not self._is_product(last.word))
        functions = (self._methods(last, mention) or self._functions(last.word)) if tie.sort else []
        meant = functions if tie.sort in ("method", "function") else self._classes(words[-1:], is_wide=True) + functions
        return Subject(meant, last.start, False) if meant else None

    def _methods(self, noun: Token, mention: Mention) -> list[Definition]:
        """What "join" is in "its join method"."""
        phrase = self.phrase(self.reading.sentence(mention))
        at = phrase.tokens.index(noun)
        earlier = (tie for tie in ties(phrase.before(at), []) if tie.is_firm)
        owners = (owner for tie in earlier if (owner := self.meant_by(tie, mention)))
        return [each for owner in owners for each in self.scope(owner).named(noun.word) if each.kind == "function"]

    def _is_product(self, word: str) -> bool:
        return word in self.table.folders or word in self.scopes.imports.packages

    def _classes(self, words: list[str], is_wide: bool) -> list[Definition]:
        """The classes that nouns spell, as "mock agent" does `MockAgent`. `is_wide` adds those that end so."""
        whole = folded(" ".join(words))
        if (whole, is_wide) not in self._nouns:
            found: list[Definition] = []
            for noun in dict.fromkeys((whole, whole.removesuffix("s"))):
                names = ["".join(map(str.title, words))[: len(noun)], noun]
                if is_wide and len(noun) > 2:
                    ends = (each for each in self.index.words_containing(noun) if each.lower().endswith(noun))
                    names += sorted(
                        (
                            each
                            for each in ends
                            if each[0].isupper() and each[-len(noun)].isupper() and not each.isupper()
                        ),
                        key=len,
                    )
                declared = [each for each in dict.fromkeys(names[:12]) if self._may_be_type(each)]
                found = found or [one for each in declared[:_MOST_NAMESAKES] for one in self.table.types(each)]
            self._nouns[whole, is_wide] = found
        return self._nouns[whole, is_wide]

    def _antecedent(self, pronoun: Token, sentence: Sentence) -> Subject | None:
        earlier = [each for each in self.of(sentence) if each.start < pronoun.start]
        if earlier:
            return _either(earlier)
        at = self.outline.index_at(sentence.start)
        for previous in reversed(self.outline.sentences[max(0, at - 3) : at]):
            if previous.block.kind == "code":
                break
            if found := self.opening(previous):
                return Subject(
                    found.definitions, found.start, found.is_named and previous is self.outline.sentences[at - 1]
                )
            if found := _either(self.of(previous)):
                return Subject(found.definitions, found.start, False)
        return None

    def opening(self, sentence: Sentence) -> Subject | None:
        """The subject with which a sentence opens."""
        tokens = self.phrase(sentence).tokens[:5]
        tokens = tokens[bool(tokens) and tokens[0].word in DETERMINERS :]
        if tokens and (not tokens[0].word or tokens[0].word in PRONOUNS):
            return (
                self.named(tokens[0].mention)
                if tokens[0].mention and not tokens[0].word
                else self._antecedent(tokens[0], sentence)
            )
        return next(
            (each for each in self.of(sentence)[:1] if any(each.start == one.start for one in tokens[:2])), None
        )

    def of(self, sentence: Sentence) -> list[Subject]:
        """All that a sentence names, in order."""
        if sentence.start not in self._of_sentence:
            self._of_sentence[sentence.start] = []
            self._of_sentence[sentence.start] = list(self._all_in(sentence))
        return self._of_sentence[sentence.start]

    def _all_in(self, sentence: Sentence) -> Iterator[Subject]:
        tokens, count = self.phrase(sentence).tokens, 0
        is_title = sentence.block.kind in ("heading", "header_row")
        for at, each in enumerate(tokens[:200]):
            found = None
            if each.mention and (not each.word or each.mention.text.istitle()):
                is_owner = (
                    each.mention.text[0].isupper()
                    or "." in each.mention.text
                    or each.mention.is_called
                    or is_title
                    or not at
                )
                found = self.named(each.mention) if is_owner else None
            if not found and at and is_noun(each) and each.word not in SORTS | KINDS:
                lead = tokens[at - 1]
                words = [_spelling(lead), each.word]
                if (is_noun(lead) or not lead.word) and (pair := self._pair(words)):
                    found = Subject(pair, lead.start, True)
                elif lead.word in DETERMINERS and (one := self._classes([each.word], is_wide=False)):
                    found = Subject(one, each.start, False)
            if found:
                yield found
                if (count := count + 1) == _MOST_SUBJECTS:
                    return

    def _pair(self, words: list[str]) -> list[Definition]:
        whole = folded(" ".join(words))
        if (whole, False) not in self._nouns:
            self._nouns[whole, False] = [
                one
                for each in self._by_spelling.get(whole, ())
                if self._may_be_type(each)
                for one in self.table.types(each)
            ]
        return self._nouns[whole, False]

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        """The code's words that may name a class, in lower case."""
        words = defaultdict(list)
        for each in _CAPITALS.findall(self.index._vocabulary[0]):
            words[each.lower()].append(each)
        return words

    def scope(self, subject: Subject, facet: Facet = "any") -> Scope:
        """All that it has or takes, or one side of that."""
        if facet not in subject._scopes:
            subject._scopes[facet] = self._scope(subject.definitions, facet)
        return subject._scopes[facet]

    def _scope(self, owners: list[Definition], facet: Facet) -> Scope:
        members, taken = self.scopes.members(owners), [self.scopes.arguments(owners)]
        if not all(each.path.endswith(".py") for each in owners):
            taken.append(self.scopes.options(owners))
        is_function = all(each.kind == "function" for each in owners)
        is_call = facet in ("constructed", "argument") or (facet == "taken" and is_function)
        scopes = (
            taken
            if is_call and any(each.members for each in taken)
            else [*taken, members]
            if is_function
            else [members, *taken]
        )
        return Scope(
            list(dict.fromkeys([*owners, *(each for scope in scopes for each in scope.owners)])),
            [each for scope in scopes for each in scope.members],
            any(scope.is_dynamic for scope in (scopes[0], *taken)),
            any(scope.has_foreign_part for scope in (scopes[0], *taken[1:])),
        )

    def within_reach(self, subject: Subject, name: str) -> list[Definition]:
        """A name one step further in: an argument of one of its methods, or a member of one of its parts."""
        paths = set(self.index.files_with(name))
        members = self.scope(subject).members
        if found := [
            m for each in members if each.path in paths for m in each.members if m.name == name and m.kind != "local"
        ]:
            return found
        homes = [each for each in self.table.named(name, most_files=3) if each.owner]
        holders = {owner for each in homes for owner in each.owners() if owner.owner}
        names = {each.name for each in holders}
        typed = (one for each in members for one in (each, *each.members) if one.kind != "local")
        reached = {
            found
            for each in typed
            for kind in each.types
            if kind.rpartition(".")[2] in names
            for found in self.scopes.type_named(kind, each)
        }
        return [each for each in homes if not reached.isdisjoint(each.owners())]


def _spelling(token: Token) -> str:
    return token.word or (token.mention.text if token.mention else "")


def _either(subjects: list[Subject]) -> Subject | None:
    found = [one for each in subjects for one in each.definitions]
    return Subject(found, subjects[0].start, all(each.is_named for each in subjects)) if found else None
