"""Follows a dotted name, an import or an argument from its owner to its definition."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from agentgate.extract.mention import Mention
from agentgate.rules.code.finding import FOREIGN, Finding, closest
from agentgate.rules.code.foreign import BUILT_IN, STANDARD_MODULES
from agentgate.rules.code.likeness import Likeness, folded, parts
from agentgate.rules.code.reading import Reading
from agentgate.rules.code.scopes import Scope, Scopes
from agentgate.sources.definitions import Definition

_STEP = re.compile(r"[^.#]+")
_RANK = {"found": 0, "open": 1, "wrong": 2, "suspect": 3, "absent": 4, "foreign": 5}
_UNKNOWN_OWNER = Finding("open", "owner_unknown", why="The sources do not show what this belongs to.")
_DEEPEST = 40


class Resolver:
    def __init__(self, reading: Reading, scopes: Scopes) -> None:
        self.reading, self.scopes, self.table, self.index = reading, scopes, scopes.table, scopes.table.index
        self._findings: dict[Mention, Finding] = {}
        self._receivers: dict[str, tuple[list[Definition], bool]] = {}
        self._guessed: set[Mention] = set()
        self._depth = 0

    def resolve(self, mention: Mention) -> Finding:
        if mention not in self._findings:
            self._findings[mention] = _UNKNOWN_OWNER  # `a = a.b()` refers to itself
            if self._depth < _DEEPEST and mention.text:
                self._depth += 1
                self._findings[mention] = self._resolve(mention)
                self._depth -= 1
        return self._findings[mention]

    def _resolve(self, mention: Mention) -> Finding:
        if mention.kind == "module":
            return self._module(mention)
        if mention.kind in ("argument", "key"):
            return self._argument(mention)
        steps = _STEP.findall(mention.text)
        if mention.parent:
            owner = self.resolve(mention.parent)
            if not owner.definitions:
                return FOREIGN if owner.answer == "foreign" else _UNKNOWN_OWNER
            return self._walk(mention, self._results(mention.parent), steps, 0, self._is_guess(mention, mention.parent))
        if value := self.reading.mentions.value_of(steps[0], mention.start):
            bound = self.resolve(value)
            if bound.definitions:
                found = self._walk(mention, self._results(value), steps, 1, self._is_guess(mention, value))
                if found.answer != "open":
                    return found
            elif bound.answer in ("foreign", "wrong", "suspect"):
                return FOREIGN  # a wrong import fails once, where it stands
        return self._unbound(mention, steps)

    def _is_guess(self, mention: Mention, owner: Mention) -> bool:
        if owner in self._guessed:
            self._guessed.add(mention)
        return owner in self._guessed

    def _results(self, mention: Mention) -> list[Definition]:
        found = self.resolve(mention).definitions
        return list(self.scopes.callables(found, Scope())) if mention.is_called and found[0].kind == "module" else found

    def _module(self, mention: Mention) -> Finding:
        if modules := self.scopes.module(mention.text):
            return Finding("found", "defined", tuple(modules))
        steps = mention.text.split(".")
        top = self.scopes.module(steps[0]) if steps[0] else []
        return self._walk(mention, top, steps, 1, False) if top else FOREIGN

    def _unbound(self, mention: Mention, steps: list[str]) -> Finding:
        root = steps[0]
        if len(steps) == 1:
            if root in self.reading.mentions.bound or root in BUILT_IN:
                return FOREIGN
            found = self.scopes.module(root) or self.table.declared(root)
            if not root[0].isupper():
                self._guessed.add(mention)
            return Finding("found", "defined", tuple(found)) if found else _UNKNOWN_OWNER
        best = FOREIGN if root in BUILT_IN or root in STANDARD_MODULES else None
        for starts, first, is_guess in self._starts(mention, steps):
            finding = self._walk(mention, starts, steps, first, is_guess)
            if finding.answer == "found":
                self._guessed.update([mention] if is_guess else [])
                return finding
            if best is None or (best.answer == "open" and finding.answer != "open" and best.reason == "owner_unknown"):
                best = finding
        return best or _UNKNOWN_OWNER

    def _starts(self, mention: Mention, steps: list[str]) -> Iterator[tuple[list[Definition], int, bool]]:
        """Each thing that the first name may be, surest first: its definitions, the next step, and if it is a guess."""
        root = steps[0]
        if root not in self.reading.own_names:
            if modules := self.scopes.module(root):
                yield modules, 1, False
            if root[0].isupper() and (declared := self.table.declared(root)):
                yield declared, 1, False
        if root in BUILT_IN:
            return
        if len(steps) > 2 and steps[1][0].isupper() and (types := self.table.types(steps[1])):
            yield types, 2, False
        if root[0].isupper():
            return
        receivers, is_confirmed = self._receiver(root)
        if receivers:
            yield receivers, 1, not is_confirmed
        shared = set(self.index.files_with(steps[1]))
        if inner := [path for path in self.table.modules(root) if path in shared or "__init__" in path][:6]:
            yield [self.table.file(path) for path in inner], 1, True
        if holders := [each for each in self.table.named(root, most_files=6) if each.members or each.types]:
            yield holders, 1, True

    @cached_property
    def _uses(self) -> dict[str, set[str]]:
        uses = defaultdict(set)
        for each in self.reading.mentions.found:
            steps = _STEP.findall(each.text)
            if each.kind == "name" and len(steps) > 1 and not each.parent:
                uses[steps[0]].add(steps[1])
        return uses

    def _receiver(self, name: str) -> tuple[list[Definition], bool]:
        """The classes that a variable most likely is, by its name and by the members that the draft uses on it."""
        if name not in self._receivers:
            used = self._uses[name]
            files = Counter(path for member in used for path in self.index.files_with(member))
            paths = sorted(files, key=lambda path: (-files[path], name not in path.lower(), len(path)))
            classes = [
                each
                for path in paths[: 4 if len(used) > 1 else 0]
                for each in self.table.file(path).walk()
                if each.kind == "class"
            ]
            called = [word for word in self.index.words_containing(folded(name)) if _is_called(word, name)]
            named = [each for word in sorted(called, key=len)[:6] for each in self.table.types(word)]
            hits = {each: len(used & {member.name for member in each.members}) for each in classes}
            hits |= {
                each: len(used & {member.name for member in self.scopes.members([each]).members}) for each in named
            }
            scores = {each: count + (each in named) for each, count in hits.items() if count}
            best = max(scores.values(), default=0)
            chosen = [each for each, score in scores.items() if score == best >= 2 or (each in named and best >= 2)]
            exact = [each for each in named if folded(each.name) == folded(name)]
            is_confirmed = bool(chosen) and 2 * max(hits[each] for each in chosen) >= len(used)
            self._receivers[name] = (chosen or exact or named[:3], is_confirmed)
        return self._receivers[name]

    def _walk(self, mention: Mention, found: list[Definition], steps: list[str], first: int, is_guess: bool) -> Finding:
        for at in range(first, len(steps)):
            if steps[at] == "prototype":
                continue
            scope = self.scopes.members(found)
            following = self.step(scope, steps[at])
            if not following:
                finding = self._missing_member(mention, scope, steps, at, is_guess)
                return finding if finding.answer != "found" or at == len(steps) - 1 else _UNKNOWN_OWNER
            found = following
        return Finding("found", "member_of_owner", tuple(found))

    def step(self, scope: Scope, name: str) -> list[Definition]:
        found = [target for each in scope.named(name) for target in self.scopes.targets(each) or [each]]
        for module in (owner for owner in scope.owners if owner.kind == "module"):
            found += self.scopes.submodules(module, name) + ([] if found else self.scopes.exported(module, name))
            for same in module.members if not found and not module.path.endswith(".py") else ():
                if same.name == module.name:  # `export = thing`, where the package is named after it
                    found += [
                        each for each in same.members if each.name == name and each.kind not in ("local", "parameter")
                    ]
        return found

    def _missing_member(self, mention: Mention, scope: Scope, steps: list[str], at: int, is_guess: bool) -> Finding:
        name = steps[at]
        modules = [owner for owner in scope.owners if owner.kind == "module"]
        if at and (
            written := next((s for s in self.index.spots(".".join(steps[at - 1 : at + 1])) if s.zone == "code"), None)
        ):
            if not scope.is_closed or is_guess:
                return Finding("found", "used_in_code", (written,))
        for module in modules:
            scope.members += self.scopes.submodule_names(module)
            listed = self.index.spots(name, paths=[module.path] if module.is_open and module.members else [])
            if lazy := next((spot for spot in listed if spot.string == name), None):  # served by `__getattr__`
                return Finding("found", "defined", tuple(self.table.declared(name)) or (lazy,))
        if (name in BUILT_IN and not scope.is_closed) or name.startswith("__"):
            return _UNKNOWN_OWNER
        finding = self.missing(name, scope, is_guess, is_whole=bool(modules) and len(modules) == len(scope.owners))
        if finding.actual:
            corrected = [*steps[:at], finding.actual, *steps[at + 1 :]]
            is_right = (
                at == len(steps) - 1 or self._walk(mention, scope.owners, corrected, at, is_guess).answer == "found"
            )
            finding = replace(finding, actual=".".join(corrected) if is_right else None)
        return finding

    def _argument(self, mention: Mention) -> Finding:
        owner = self.resolve(mention.parent) if mention.parent else _UNKNOWN_OWNER
        if not mention.parent or not owner.definitions:
            return FOREIGN if owner.answer == "foreign" else _UNKNOWN_OWNER
        if mention.kind == "argument":
            scope = self.scopes.arguments(owner.definitions)
        elif mention.parent.is_called or mention.parent.kind == "module":
            scope = self.scopes.options(owner.definitions)
        else:
            scope = self.scopes.members(owner.definitions)
        is_guess = self._is_guess(mention, mention.parent)
        if found := scope.named(mention.text):
            return Finding("found", "argument_of_owner", tuple(found))
        if not scope.members:
            return _UNKNOWN_OWNER
        return self.missing(mention.text, scope, is_guess, takes_any=mention.kind == "argument")

    def missing(
        self, name: str, scope: Scope, is_guess: bool, is_whole: bool = False, takes_any: bool = False
    ) -> Finding:
        """What it means that `name` is not in the scope. `is_whole`: nothing is inherited from out of sight."""
        if not scope.members:
            return _UNKNOWN_OWNER
        grade, places, actual = closest(name, scope.members)
        owner = next((each for each in scope.owners if each.members), scope.owners[0])
        why = f"{owner.full_name or owner.path} has no {name}."
        in_code = next((spot for spot in self.index.spots(name) if spot.zone in ("code", "string")), None)
        elsewhere = tuple(self.table.named(name, most_files=3))[:2] if in_code else ()
        finding = Finding(
            "wrong", "wrong_owner" if elsewhere else "not_a_member", (*places, *elsewhere) or (owner,), actual, why
        )
        if grade is Likeness.RESPELT and not (is_guess and in_code):
            return replace(finding, reason="wrong_spelling")
        if scope.is_closed and not is_guess:
            return finding
        if not in_code:
            is_likely = grade >= (Likeness.CLOSE if is_guess or takes_any else Likeness.KIN) or (
                is_whole and not is_guess
            )
            return replace(finding, answer="suspect" if is_likely else "absent")
        paths = {each.path for each in scope.owners if each.path in self.table.library.paths}
        is_near = any(spot.zone != "comment" for spot in self.index.spots(name, paths=paths))
        if elsewhere and not (is_guess or is_near or takes_any) and (is_whole or len(parts(name)) > 1):
            return replace(finding, answer="suspect")
        return Finding("open", "owner_is_open", why=f"{why} But it may have members that the sources do not spell out.")


def _is_called(class_name: str, variable: str) -> bool:
    """Whether a variable could be named after the class, as `reply` is after `HttpReply`."""
    mine, theirs = parts(variable), parts(class_name)
    return class_name[0].isupper() and not class_name.isupper() and bool(mine) and theirs[-len(mine) :] == mine
