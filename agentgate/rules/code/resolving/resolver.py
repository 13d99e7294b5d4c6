"""Follows a dotted name, an import or an argument from its owner to its definition."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from agentgate.codeindex import Definition
from agentgate.rules.code.absence import missing_from
from agentgate.rules.code.finding import FOREIGN, UNKNOWN_OWNER, Lookup
from agentgate.rules.code.foreign import BUILT_IN, COMMON_MEMBERS, STANDARD_MODULES, TOOLS
from agentgate.rules.code.likeness import folded, is_respelling, parts
from agentgate.rules.code.reading import Reading
from agentgate.rules.code.resolving.receivers import Receiver, infer
from agentgate.rules.code.resolving.scopes import Scope, Scopes
from agentgate.rules.mentions.mention import Mention

_STEP = re.compile(r"[^.#]+")
_READS_KEY = re.compile(r"""(?:kw|opt|arg|conf|param|setting)\w*(?:\.(?:get|pop|setdefault)\(\s*|\[)["']$""", re.I)
_DEEPEST = 40


class Resolver:
    def __init__(self, reading: Reading, scopes: Scopes) -> None:
        self.reading, self.scopes, self.imports = reading, scopes, scopes.imports
        self.table, self.index = scopes.table, scopes.table.index
        self._findings: dict[Mention, Lookup] = {}
        self._receivers: dict[str, Receiver] = {}
        self._depth = 0

    def resolve(self, mention: Mention) -> Lookup:
        if mention not in self._findings:
            self._findings[mention] = UNKNOWN_OWNER  # `a = a.b()` refers to itself
            if self._depth < _DEEPEST and mention.text:
                self._depth += 1
                self._findings[mention] = self._weakened(mention, self._resolve(mention))
                self._depth -= 1
        return self._findings[mention]

    def _weakened(self, mention: Mention, finding: Lookup) -> Lookup:
        if finding.answer not in ("wrong", "suspect") or self._is_named(mention):
            return finding
        last = _STEP.findall(mention.text)[-1]
        is_one_word = finding.reason == "wrong_owner" and len(parts(last)) == 1
        is_respelt = finding.reason == "wrong_spelling" and is_respelling(mention.text, finding.actual or "")
        return (
            UNKNOWN_OWNER
            if is_one_word
            else replace(finding, is_exact=finding.is_exact and is_respelt and not self.index.in_code(last))
        )

    def _is_named(self, mention: Mention) -> bool:
        """Whether imports, constructors and dots lead to it from a module or a class, with no type inferred."""
        for _ in range(_DEEPEST):
            root = "".join(_STEP.findall(mention.text)[:1])
            if mention.kind == "module" or not root:
                return bool(root)
            is_class = root[0].isupper() and len({each.file.name for each in self.table.types(root)}) == 1
            bound = self.reading.mentions.value_of(root, mention.start)
            bound = (
                bound
                if mention.marking == "block" or (bound and bound.is_called and not self.imports.module(root))
                else None
            )
            if not (earlier := mention.parent or bound):
                return root not in self.reading.own_names and (is_class or bool(self.imports.module(root)))
            is_result = earlier.is_called and mention.kind == "name"
            if is_result and not all(each.kind == "class" for each in self.resolve(earlier).definitions):
                return False
            mention = earlier
        return False

    def _receiver(self, root: str) -> Receiver:
        if root not in self._receivers:
            self._receivers[root] = infer(self.scopes, root, self._uses[root])
        return self._receivers[root]

    def _resolve(self, mention: Mention) -> Lookup:
        if mention.kind == "module":
            return self._module(mention.text)
        steps, is_argument = _STEP.findall(mention.text), mention.kind in ("argument", "key")
        if mention.parent:
            owner = self.resolve(mention.parent)
            if not owner.definitions:
                return FOREIGN if owner.answer == "foreign" else UNKNOWN_OWNER
            if is_argument:
                return self._argument(mention, mention.parent, owner)
            return self._walk(self._results(mention.parent), steps, 0, owner.is_guess)
        if is_argument or not steps:
            return UNKNOWN_OWNER
        value = self.reading.mentions.value_of(steps[0], mention.start)
        if value and (found := self._bound(mention, value, steps)) is not UNKNOWN_OWNER:
            return found
        return self._unbound(steps) if len(steps) > 1 else self._alone(steps[0])

    def _bound(self, mention: Mention, value: Mention, steps: list[str]) -> Lookup:
        """A name whose first part the draft has imported or assigned."""
        bound = self.resolve(value)
        if not bound.definitions:  # a wrong import fails once, where it stands
            return FOREIGN if bound.answer in ("foreign", "wrong", "suspect") else UNKNOWN_OWNER
        found = self._walk(self._results(value), steps, 1, bound.is_guess)
        # In another section, the same variable may well stand for something else.
        is_far = self.reading.sentence(value).block.headings != self.reading.sentence(mention).block.headings
        anew = self._unbound(steps) if is_far and found.answer != "found" and value.is_called else found
        return anew if anew.answer == "found" else found

    def _results(self, mention: Mention) -> list[Definition]:
        found = self.resolve(mention).definitions
        if not mention.is_called:
            return found
        return [main for each in found for main in (self.imports.main_of(each) if each.kind == "module" else [each])]

    def _module(self, name: str) -> Lookup:
        if modules := self.imports.module(name):
            return Lookup("found", "defined", tuple(modules), is_guess=self.imports.may_be_namesake(name, modules))
        steps = name.split(".")
        top = self.imports.module(steps[0]) if steps[0] else []
        return self._walk(top, steps, 1, False) if top and not self.imports.may_be_namesake(steps[0], top) else FOREIGN

    def _alone(self, name: str) -> Lookup:
        if name in self.reading.own_names or (name in BUILT_IN and not self.table.types(name)):
            return FOREIGN
        if modules := self.imports.module(name):
            return Lookup("found", "defined", tuple(modules))
        found = self.table.declared(name)
        is_guess = not name[0].isupper() and len(found) > 1
        return Lookup("found", "defined", tuple(found), is_guess=is_guess) if found else UNKNOWN_OWNER

    def _unbound(self, steps: list[str]) -> Lookup:
        best = UNKNOWN_OWNER
        for starts, first, is_guess in self._starts(steps):
            finding = self._walk(starts, steps, first, is_guess)
            if finding.answer == "found":
                is_disputed = is_guess and best.answer in ("wrong", "suspect") and not best.is_guess
                return replace(best, answer="open", actual=None) if is_disputed else finding
            is_better = best is UNKNOWN_OWNER or (best.is_guess and finding.actual and not best.actual)
            best = finding if is_better else best
        is_foreign = steps[0] in BUILT_IN or steps[0] in STANDARD_MODULES
        return FOREIGN if is_foreign and (best is UNKNOWN_OWNER or best.is_guess) else best

    def _starts(self, steps: list[str]) -> Iterator[tuple[list[Definition], int, bool]]:
        """Each thing that the first name may be, surest first: its definitions, the next step, and if it is a guess."""
        root = steps[0]
        if root not in self.reading.own_names:
            if modules := self.imports.module(root):  # `app` is as likely a variable as the file app.py
                is_variable = any(each.member(root) or each.member(root.title()) for each in modules)
                yield modules, 1, is_variable or self.imports.may_be_namesake(root, modules)
            if root[0].isupper() and (declared := self.table.declared(root)):
                yield declared, 1, False
        if root in BUILT_IN or root in TOOLS or root in ("self", "cls") or root[0].isupper():
            return
        if len(steps) > 2 and steps[1][0].isupper() and (types := self.table.types(steps[1])):
            yield types, 2, False
        classes, is_confirmed = self._receiver(root)
        if classes:
            is_common = steps[1] in COMMON_MEMBERS and not (_is_namesake(root, classes) and classes[0].member(steps[1]))
            yield classes, 1, is_common or not is_confirmed
        if root in STANDARD_MODULES or root in self.reading.own_names:
            return
        shared = set(self.index.files_with(steps[1]))
        if inner := [path for path in self.table.modules(root) if path in shared or "__init__" in path][:6]:
            yield [self.table.file(path) for path in inner], 1, True
        if holders := [each for each in self.table.named(root, most_files=4) if each.members or each.types]:
            yield holders, 1, self.table.count_files(root) > 4 or holders[0].path.endswith(".toml")

    @cached_property
    def _uses(self) -> dict[str, set[str]]:
        uses = defaultdict(set)
        for each in self.reading.mentions.found:
            steps = _STEP.findall(each.text)
            if each.kind == "name" and len(steps) > 1 and not each.parent:
                uses[steps[0]].add(steps[1])
        return uses

    def _walk(self, found: list[Definition], steps: list[str], first: int, is_guess: bool) -> Lookup:
        for at in range(first, len(steps)):
            if steps[at] != "prototype":
                scope = self.scopes.members(found)
                found = self.scopes.step(scope, steps[at]) or self._served_lazily(scope, steps[at])
                if not found:
                    return self._missing_member(scope, steps, at, is_guess)
        return Lookup("found", "member_of_owner", tuple(found), is_guess=is_guess)

    def _served_lazily(self, scope: Scope, name: str) -> list[Definition]:
        """What a module's `__getattr__` gives: it names it in a string."""
        paths = [each.path for each in scope.owners if each.kind == "module" and each.is_open and each.members]
        return self.table.declared(name) if self.index.as_string(name, paths) else []

    def _missing_member(self, scope: Scope, steps: list[str], at: int, is_guess: bool) -> Lookup:
        is_last = at == len(steps) - 1
        if (
            at
            and (is_guess or not scope.is_closed)
            and (written := self.index.as_expression(".".join(steps[at - 1 : at + 1])))
        ):
            return Lookup("found", "used_in_code", (written,)) if is_last else UNKNOWN_OWNER
        for module in scope.owners:
            scope.members += self.imports.submodule_names(module)
        finding = missing_from(self.table, steps[at], scope, is_guess)
        if finding is UNKNOWN_OWNER:
            return finding
        if any(each.kind == "function" for each in scope.owners):  # `f.x` may mean its argument, or its result's
            finding = replace(finding, is_exact=False)
        corrected = [*steps[:at], finding.actual or "", *steps[at + 1 :]]
        is_right = finding.actual and (is_last or self._walk(scope.owners, corrected, at, is_guess).answer == "found")
        return replace(finding, actual=".".join(corrected) if is_right else None, is_guess=is_guess)

    def _argument(self, mention: Mention, parent: Mention, owner: Lookup) -> Lookup:
        if (made := self.reading.mentions.value_of(parent.text, parent.start)) and made.is_called:
            return UNKNOWN_OWNER  # it calls an object, not the class that made that
        if mention.kind == "argument":
            scope = self.scopes.arguments(owner.definitions)
        elif parent.is_called or parent.kind == "module":
            scope = self.scopes.options(owner.definitions, mention.position)
        else:
            scope = self.scopes.members(owner.definitions)
        if found := scope.named(mention.text):
            return Lookup("found", "argument_of_owner", tuple(found), is_guess=owner.is_guess)
        paths = {each.path for each in scope.owners}
        strings = self.index.spots(mention.text, paths=[] if scope.is_closed else sorted(paths))
        if read := next((each for each in strings if _READS_KEY.search(self.index.before(each, 40))), None):
            return Lookup("found", "used_in_code", (read,))
        takes_any = mention.kind == "argument" or scope.has_foreign_part or any(each.endswith(".py") for each in paths)
        finding = missing_from(self.table, mention.text, scope, owner.is_guess, takes_any)
        return UNKNOWN_OWNER if scope.is_passed_on and scope.has_foreign_part and finding.answer == "open" else finding


def _is_namesake(variable: str, classes: list[Definition]) -> bool:
    return bool(classes) and all(folded(each.name) == folded(variable) and each.owner is each.file for each in classes)
