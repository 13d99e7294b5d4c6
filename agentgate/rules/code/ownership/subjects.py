"""What a stretch of prose is about: the classes, functions and modules that its names, nouns and pronouns stand for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from agentgate.core.outline import Sentence
from agentgate.extract.mention import Mention
from agentgate.rules.code.ownership.nouns import Nouns
from agentgate.rules.code.ownership.phrases import Phrase, Token
from agentgate.rules.code.ownership.ties import DETERMINERS, KINDS, PRONOUNS, SORTS, Facet, Tie, is_noun, ties
from agentgate.rules.code.resolving.resolver import Resolver
from agentgate.rules.code.resolving.scopes import Scope
from agentgate.sources.definitions import Definition
from agentgate.sources.definitions.definition import Kind

_OWNER_KINDS = ("class", "function", "module", "alias")
_CATCH_ALLS = ("options", "opts", "config", "settings", "params", "kwargs")
_LONGEST_CHAIN = 4  # of sentences that each open with a pronoun
_FEW_FILES = 8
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
        self.nouns, self._as_member = self.table.library.derived(Nouns), as_member
        self._phrases: dict[int, Phrase] = {}
        self._named: dict[Mention, Subject | None] = {}
        self._openings: dict[int, Subject | None] = {}
        self._depth = 0
        self._of_sentence: dict[int, list[Subject]] = {}

    def phrase(self, sentence: Sentence) -> Phrase:
        if sentence.start not in self._phrases:
            self._phrases[sentence.start] = Phrase(sentence, self.reading.in_sentence(sentence.start))
        return self._phrases[sentence.start]

    def named(self, mention: Mention) -> Subject | None:
        """What a name stands for. A method is that of the owner which the draft gives it."""
        is_member = mention.text[:1].islower() and "." not in mention.text and not self._is_ordinary(mention)
        found = [each for each in self._as_member(mention) if self._can_own(each)] if is_member else []
        return Subject(found, mention.start, True) if found else self._as_spelt(mention)

    def _as_spelt(self, mention: Mention) -> Subject | None:
        if mention not in self._named:
            found = [each for each in self._meaning(mention) if self._can_own(each)]
            is_product = (
                mention.marking == "bare" and not mention.is_called and self.nouns.is_product(mention.text.lower())
            )
            is_named = not is_product and not (mention.kind == "word" and mention.text.islower())
            self._named[mention] = Subject(found, mention.start, is_named) if found else None
        return self._named[mention]

    def _is_ordinary(self, mention: Mention) -> bool:
        return mention.kind == "word" and not mention.is_labelled and self.reading.sentence(mention).block.kind != "row"

    def _can_own(self, each: Definition) -> bool:
        if each.kind not in ("attribute", "parameter"):
            return each.kind in _OWNER_KINDS
        if any(member.kind == "attribute" for member in each.members) and not each.types:
            return True  # a section of settings
        is_callable = not each.path.endswith(".py") and bool(self.scopes.options([each]).members)
        return is_callable or any(one.kind == "class" for one in self.scopes.members([each]).owners)

    def _meaning(self, mention: Mention) -> list[Definition]:
        name = mention.text
        if mention.kind not in ("name", "word"):
            return []
        if not name[:1].islower() or "." in name or mention.parent:
            return self.resolver.resolve(mention).definitions
        if self._is_ordinary(mention):
            return self.nouns.spelt(name)
        classes = self.nouns.spelt(name) if mention.is_plain and not mention.is_called else []
        return classes + (self.resolver.resolve(mention).definitions or self._members(name))

    def _members(self, name: str, kinds: tuple[Kind, ...] = ("function", "attribute")) -> list[Definition]:
        """Every method or key of that name, if there are few enough to know them all."""
        is_few = self.table.count_files(name) <= _FEW_FILES
        return list(self.table.named(name, kinds, most_files=_FEW_FILES)) if is_few else []

    def meant_by(self, tie: Tie, mention: Mention) -> Subject | None:
        """What a name, a few nouns or a pronoun stands for. With no tokens, the subject of the sentence."""
        sentence, tokens = self.reading.sentence(mention), tie.owner
        if not tokens:
            return self.opening(sentence) or _either([each for each in self.of(sentence) if each.start < mention.start])
        last = tokens[-1]
        if last.word in PRONOUNS:
            return self._antecedent(last, sentence, mention)
        if last.mention and (not last.word or last.mention.is_labelled) and (found := self.named(last.mention)):
            return found
        if not last.word:
            return None
        words = [_spelling(each) for each in tokens]
        if tie.sort == "options" and (options := self.nouns.spelt(words[-1], tie.sort)):
            return Subject(options, last.start, False)
        for size in (3, 2):
            if len(words) >= size and (compound := self.nouns.spelt(*words[-size:])):
                return Subject(compound, tokens[-size].start, True)
        if last.is_capital and (exact := self.nouns.spelt(last.word)):
            is_name = last.start > sentence.start or not sentence.text.isascii() or not last.word.endswith("s")
            return Subject(exact, last.start, is_name and not self.nouns.is_product(last.word))
        functions = (self._methods(last, mention) or self._members(last.word, ("function",))) if tie.sort else []
        meant = functions if tie.sort in ("method", "function") else self.nouns.family(last.word) + functions
        if not meant and len(tokens) > 1 and last.start > mention.start:  # the last word was no noun
            return self.meant_by(tie._replace(owner=tokens[:-1]), mention)
        return Subject(meant, last.start, False) if meant else None

    def _methods(self, noun: Token, mention: Mention) -> list[Definition]:
        """What "join" is in "its join method"."""
        phrase = self.phrase(self.reading.sentence(mention))
        at = phrase.tokens.index(noun)
        earlier = (tie for tie in ties(phrase.before(at), []) if tie.is_firm)
        owners = (owner for tie in earlier if (owner := self.meant_by(tie, mention)))
        return [each for owner in owners for each in self.scope(owner).named(noun.word) if each.kind == "function"]

    def _antecedent(self, pronoun: Token, sentence: Sentence, member: Mention | None = None) -> Subject | None:
        taken = {each.start for each in (member, *member.peers[:30])} if member else set()
        if earlier := [each for each in self.of(sentence) if each.start < pronoun.start and each.start not in taken]:
            return _either(earlier)
        at = self.outline.index_at(sentence.start)
        passed: list[Subject] = []
        for previous in reversed(self.outline.sentences[max(0, at - 3) : at]):
            if previous.block.kind == "code":
                break
            if (found := self.opening(previous)) and previous is self.outline.sentences[at - 1]:
                return found
            passed += [found] if found else self.of(previous)
            if found or any(each.definitions[0].kind == "class" for each in passed):
                break
        return Subject([one for each in passed for one in each.definitions], passed[0].start, False) if passed else None

    def opening(self, sentence: Sentence) -> Subject | None:
        """The subject with which a sentence opens."""
        if sentence.start not in self._openings and self._depth < _LONGEST_CHAIN:
            self._depth += 1
            self._openings[sentence.start] = self._opening(sentence)
            self._depth -= 1
        return self._openings.get(sentence.start)

    def _opening(self, sentence: Sentence) -> Subject | None:
        tokens = self.phrase(sentence).tokens[:5]
        tokens = tokens[bool(tokens) and tokens[0].word in DETERMINERS :]
        if tokens and (not tokens[0].word or tokens[0].word in PRONOUNS):
            return (
                self._as_spelt(tokens[0].mention)
                if tokens[0].mention and not tokens[0].word
                else self._antecedent(tokens[0], sentence)
            )
        return next(
            (each for each in self.of(sentence)[:1] if any(each.start == one.start for one in tokens[:2])), None
        )

    def of(self, sentence: Sentence) -> list[Subject]:
        """All that a sentence names, in order."""
        if sentence.start not in self._of_sentence:
            self._of_sentence[sentence.start] = list(self._all_in(sentence))
        return self._of_sentence[sentence.start]

    def _all_in(self, sentence: Sentence) -> Iterator[Subject]:
        tokens = self.phrase(sentence).tokens[:200]
        found = (self._at(tokens[at - 1] if at else None, each) for at, each in enumerate(tokens))
        return islice(filter(None, found), _MOST_SUBJECTS)

    def _at(self, lead: Token | None, token: Token) -> Subject | None:
        if token.mention and (not token.word or token.is_capital) and (found := self._as_spelt(token.mention)):
            return found
        if not is_noun(token) or token.word in SORTS | KINDS:
            return None
        if lead and (is_noun(lead) or not lead.word) and (pair := self.nouns.spelt(_spelling(lead), token.word)):
            return Subject(pair, lead.start, True)
        if token.is_capital and (one := self.nouns.spelt(token.word)):
            is_name = lead is not None or not token.word.endswith("s")
            return Subject(one, token.start, is_name and not self.nouns.is_product(token.word))
        one = self.nouns.chief(token.word) if lead and lead.word in DETERMINERS else []
        return Subject(one, token.start, False) if one else None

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
        scopes = [*taken, members] if is_function else [members, *taken]
        scopes = taken if is_call and any(each.members for each in taken) else scopes
        is_typed = any(each.path.endswith("ts") for each in owners)
        passes_on = not is_typed and any(map(_may_hold_more, taken[0].members))
        return Scope(
            list(dict.fromkeys([*owners, *(each for scope in scopes for each in scope.owners)])),
            [each for scope in scopes for each in scope.members],
            passes_on or any(scope.is_dynamic for scope in (scopes[0], *taken)),
            any(scope.has_foreign_part for scope in (scopes[0], *taken[1:])),
            (is_function and taken[0].is_dynamic) or (passes_on and (is_function or facet != "any")),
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


def _may_hold_more(parameter: Definition) -> bool:
    return "?" in parameter.types or (parameter.name in _CATCH_ALLS and parameter.path.endswith(".py"))


def _spelling(token: Token) -> str:
    return token.word or (token.mention.text if token.mention else "")


def _either(subjects: list[Subject]) -> Subject | None:
    found = [one for each in subjects for one in each.definitions]
    return Subject(found, subjects[0].start, all(each.is_named for each in subjects)) if found else None
