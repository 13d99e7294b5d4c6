"""Follows a dotted name, an import or an argument from its owner to its definition."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from agentgate.codeindex import Definition, SymbolTable, memoized
from agentgate.rules.lookup import BUILT_IN, COMMON_MEMBERS, NO_CLAIM, STANDARD_MODULES, TOOLS, UNKNOWN_OWNER, Lookup
from agentgate.rules.mentions import Mention
from agentgate.rules.mentions.draft import DraftMentions
from agentgate.rules.scopes import Scope, Scopes
from agentgate.rules.similarity import Similarity, folded, is_respelling, nearest, parts, replacement

_STEP = re.compile(r"[^.#]+")
_READS_KEY = re.compile(r"""(?:kw|opt|arg|conf|param|setting)\w*(?:\.(?:get|pop|setdefault)\(\s*|\[)["']$""", re.I)
_DEEPEST = 40
_ADDS = re.compile(r"\.\w+ = ")


class Resolver:
    def __init__(self, draft: DraftMentions, scopes: Scopes) -> None:
        self.draft, self.scopes, self.imports = draft, scopes, scopes.imports
        self.table, self.index = scopes.table, scopes.table.index
        self._lookups: dict[Mention, Lookup] = {}
        self._depth = 0

    def resolve(self, mention: Mention) -> Lookup:
        if mention not in self._lookups:
            self._lookups[mention] = UNKNOWN_OWNER  # `a = a.b()` refers to itself
            if self._depth < _DEEPEST and mention.text:
                self._depth += 1
                self._lookups[mention] = self._weakened(mention, self._resolve(mention))
                self._depth -= 1
        return self._lookups[mention]

    def _weakened(self, mention: Mention, result: Lookup) -> Lookup:
        if result.answer not in ("wrong", "suspect") or self._is_named(mention):
            return result
        last = _STEP.findall(mention.text)[-1]
        if result.reason == "wrong_owner" and len(parts(last)) == 1:
            return UNKNOWN_OWNER
        is_respelt = result.reason == "wrong_spelling" and is_respelling(mention.text, result.actual or "")
        return replace(result, is_exact=result.is_exact and is_respelt and not self.index.in_code(last))

    def _is_named(self, mention: Mention) -> bool:
        """Whether imports, constructors and dots lead to it from a module or a class, with no type inferred."""
        for _ in range(_DEEPEST):
            root = "".join(_STEP.findall(mention.text)[:1])
            if mention.kind == "module" or not root:
                return bool(root)
            is_class = root[0].isupper() and len({each.file.name for each in self.table.types(root)}) == 1
            bound = self.draft.mentions.value_of(root, mention.start)
            if mention.marking != "block" and not (bound and bound.is_called and not self.imports.module(root)):
                bound = None
            if not (earlier := mention.parent or bound):
                return root not in self.draft.own_names and (is_class or bool(self.imports.module(root)))
            is_call_of_object = bound and bound.is_called and mention.is_called and mention.text == root
            if is_call_of_object or self.draft.text.startswith("[", earlier.end):  # neither has its owner's type
                return False
            is_result = earlier.is_called and mention.kind == "name"
            if is_result and not all(each.kind == "class" for each in self.resolve(earlier).definitions):
                return False
            mention = earlier
        return False

    @memoized
    def _receiver(self, root: str) -> tuple[list[Definition], bool]:
        names = (each.text for each in self.draft.mentions.found if each.kind == "name" and not each.parent)
        chains = (_STEP.findall(name) for name in names if name.startswith(root))
        return _infer_class(self.scopes, root, {steps[1] for steps in chains if len(steps) > 1 and steps[0] == root})

    def _resolve(self, mention: Mention) -> Lookup:
        if mention.kind == "module":
            return self._module(mention.text)
        steps, is_argument = _STEP.findall(mention.text), mention.kind in ("argument", "key")
        if mention.parent:
            owner = self.resolve(mention.parent)
            if not owner.definitions:
                return NO_CLAIM if owner.answer == "no_claim" else UNKNOWN_OWNER
            if is_argument:
                return self._argument(mention, mention.parent, owner)
            return self._walk(self._call_results(mention.parent), steps, 0, owner.is_guess)
        if is_argument or not steps:
            return UNKNOWN_OWNER
        value = self.draft.mentions.value_of(steps[0], mention.start)
        if value and (found := self._bound(mention, value, steps)) is not UNKNOWN_OWNER:
            return found
        return self._unbound(steps) if len(steps) > 1 else self._alone(steps[0])

    def _bound(self, mention: Mention, value: Mention, steps: list[str]) -> Lookup:
        """A name whose first part the draft has imported or assigned."""
        bound = self.resolve(value)
        if not bound.definitions:  # a wrong import fails once, where it stands
            return NO_CLAIM if bound.answer in ("no_claim", "wrong", "suspect") else UNKNOWN_OWNER
        found = self._walk(self._call_results(value), steps, 1, bound.is_guess)
        # In another section, the same variable may well stand for something else.
        is_far = self.draft.sentence(value).block.headings != self.draft.sentence(mention).block.headings
        anew = self._unbound(steps) if is_far and found.answer != "found" and value.is_called else found
        return anew if anew.answer == "found" else found

    def _call_results(self, mention: Mention) -> list[Definition]:
        found = self.resolve(mention).definitions
        if not mention.is_called:
            return found
        return [main for each in found for main in (self.imports.main_of(each) if each.kind == "module" else [each])]

    def _module(self, name: str) -> Lookup:
        if modules := self.imports.module(name):
            return Lookup("found", "defined", tuple(modules), is_guess=self.imports.may_be_namesake(name, modules))
        steps = name.split(".")
        top = self.imports.module(steps[0]) if steps[0] else []
        return self._walk(top, steps, 1, False) if top and not self.imports.may_be_namesake(steps[0], top) else NO_CLAIM

    def _alone(self, name: str) -> Lookup:
        if name in self.draft.own_names or (name in BUILT_IN and not self.table.types(name)):
            return NO_CLAIM
        if modules := self.imports.module(name):
            return Lookup("found", "defined", tuple(modules))
        found = self.table.declared(name)
        is_guess = not name[0].isupper() and len(found) > 1
        return Lookup("found", "defined", tuple(found), is_guess=is_guess) if found else UNKNOWN_OWNER

    def _unbound(self, steps: list[str]) -> Lookup:
        best = UNKNOWN_OWNER
        for starts, first, is_guess in self._starts(steps):
            result = self._walk(starts, steps, first, is_guess)
            if result.answer == "found":
                is_disputed = is_guess and best.answer in ("wrong", "suspect") and not best.is_guess
                return replace(best, answer="open", actual=None) if is_disputed else result
            is_better = best is UNKNOWN_OWNER or (best.is_guess and result.actual and not best.actual)
            best = result if is_better else best
        is_external = steps[0] in BUILT_IN or steps[0] in STANDARD_MODULES
        return NO_CLAIM if is_external and (best is UNKNOWN_OWNER or best.is_guess) else best

    def _starts(self, steps: list[str]) -> Iterator[tuple[list[Definition], int, bool]]:
        """Each thing that the first name may be, surest first: its definitions, the next step, and if it is a guess."""
        root = steps[0]
        is_own = root in self.draft.own_names
        if not (is_own and root in self.draft.mentions.bound) and (modules := self.imports.module(root)):
            # `app` is as likely a variable as the file app.py
            is_variable = is_own or any(each.member(root) or each.member(root.title()) for each in modules)
            yield modules, 1, is_variable or self.imports.may_be_namesake(root, modules)
        if not is_own and root[0].isupper() and (declared := self.table.declared(root)):
            yield declared, 1, False
        if root in BUILT_IN or root in TOOLS or root in ("self", "cls") or root[0].isupper():
            return
        if len(steps) > 2 and steps[1][0].isupper() and (types := self.table.types(steps[1])):
            yield types, 2, False
        classes, is_confirmed = self._receiver(root)
        if classes:
            is_namesake = all(folded(each.name) == folded(root) and each.owner is each.file for each in classes)
            is_common = steps[1] in COMMON_MEMBERS and not (is_namesake and classes[0].member(steps[1]))
            yield classes, 1, is_common or not is_confirmed
        if root in STANDARD_MODULES or is_own:
            return
        shared = set(self.index.files_with(steps[1]))
        if inner := [path for path in self.table.modules(root) if path in shared or "__init__" in path][:6]:
            yield [self.table.file(path) for path in inner], 1, True
        if holders := [each for each in self.table.named(root, most_files=4) if each.members or each.types]:
            yield holders, 1, self.table.count_files(root) > 4 or holders[0].path.endswith(".toml")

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
        written = self.index.as_expression(".".join(steps[at - 1 : at + 1])) if at else None
        if written and (is_guess or not scope.is_closed):
            return Lookup("found", "used_in_code", (written,)) if is_last else UNKNOWN_OWNER
        for module in scope.owners:
            scope.members += self.imports.submodule_names(module)
        result = missing_from(self.table, steps[at], scope, is_guess)
        if result is UNKNOWN_OWNER:
            return result
        if written or any(each.kind == "function" for each in scope.owners):  # `f.x` may mean its argument or result
            result = replace(result, is_exact=False)  # and what the code itself writes, another file may have added
        corrected = [*steps[:at], result.actual or "", *steps[at + 1 :]]
        is_right = result.actual and (is_last or self._walk(scope.owners, corrected, at, is_guess).answer == "found")
        return replace(result, actual=".".join(corrected) if is_right else None, is_guess=is_guess)

    def _argument(self, mention: Mention, parent: Mention, owner: Lookup) -> Lookup:
        if (made := self.draft.mentions.value_of(parent.text, parent.start)) and made.is_called:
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
        strings = self.index.find_all(mention.text, paths=[] if scope.is_closed else sorted(paths))
        if read := next((each for each in strings if _READS_KEY.search(self.index.before(each, 40))), None):
            return Lookup("found", "used_in_code", (read,))
        takes_any = mention.kind == "argument" or scope.has_external_part or any(each.endswith(".py") for each in paths)
        result = missing_from(self.table, mention.text, scope, owner.is_guess, takes_any)
        if mention.kind == "argument" and not any(each.endswith(("py", "pyi", "pynb")) for each in paths):
            result = replace(result, is_exact=False)  # no other language has keywords, so this is a signature
        return UNKNOWN_OWNER if scope.is_passed_on and scope.has_external_part and result.answer == "open" else result


def _infer_class(scopes: Scopes, name: str, used: set[str]) -> tuple[list[Definition], bool]:
    """The class of a variable that the draft never defines, and whether enough of the `used` members confirm it.

    It is one that the variable is named after, if that has a member that is used. Else the one that has the most.
    """

    def hits(each: Definition) -> int:
        return len(used & {member.name for member in scopes.members([each]).members})

    table = scopes.table
    called = [word for word in table.index.words_containing(folded(name)) if _is_named_after(name, word)]
    named = [each for word in sorted(called, key=len)[:6] for each in table.types(word)]
    scores = {each: count for each in named if (count := hits(each))}
    if not scores and len(used) > 1:
        files = Counter(path for member in sorted(used) for path in table.index.files_with(member))
        paths = sorted(files, key=lambda path: (-files[path], name not in path.lower(), len(path)))[:4]
        classes = [each for path in paths for each in table.file(path).walk() if each.kind == "class"]
        scores = {each: count for each in classes if any(map(each.member, used)) and (count := hits(each)) > 1}
    if not scores:
        return [each for each in named if folded(each.name) == folded(name)] or named[:3], False
    most = max(scores.values())
    exact = [each for each in scores if folded(each.name) == folded(name) and scores[each] == most]
    classes = exact or [each for each in scores if scores[each] == most or each in named]
    top_level = (each for each in classes if each in named and each.owner is each.file)
    prefixes = {folded(each.name).removesuffix(folded(name)) for each in top_level}
    is_namesake = any(not each or each in scopes.imports.packages or each in table.folders for each in prefixes)
    return classes, (is_namesake and 4 * most >= len(used)) or (most > 1 and 2 * most >= len(used))


def _is_named_after(variable: str, class_name: str) -> bool:
    """As `reply` is after `HttpReply`."""
    mine, theirs = parts(variable), parts(class_name)
    return class_name[0].isupper() and not class_name.isupper() and bool(mine) and theirs[-len(mine) :] == mine


def missing_from(table: SymbolTable, name: str, scope: Scope, is_guess: bool, takes_any: bool = False) -> Lookup:
    """`is_guess`: the owner was inferred. `takes_any`: an open scope here accepts the caller's own names."""
    may_be_inherited = name in COMMON_MEMBERS and not takes_any and _may_be_built_in(scope)
    if not scope.members or name.startswith("__") or may_be_inherited:
        return UNKNOWN_OWNER
    grade, names = nearest(name, (each.name for each in scope.members))
    owner = next((each for each in scope.owners if each.members), scope.owners[0])
    places = tuple(scope.named(each)[0] for each in names[:3]) or (owner,)
    why = f"{owner.full_name or owner.path} has no {name}."
    result = Lookup("wrong", "not_a_member", places, replacement(grade, names), why)
    is_sure = scope.is_closed and not is_guess
    elsewhere = table.likely_definition(name)
    is_its_module = elsewhere and places[0].kind == "module"  # as `multidict` is of `MultiDict`
    if grade is Similarity.RESPELT and not is_its_module and (is_sure or not (elsewhere or name[0] != names[0][0])):
        is_exact = is_sure or (is_respelling(name, names[0]) and not table.index.outside_code(name))
        return replace(result, reason="wrong_spelling", is_exact=is_exact)
    if elsewhere:
        result = replace(result, reason="wrong_owner", places=(*places, elsewhere), actual=None)
    if is_sure and not (elsewhere and _has_in_its_code(table, scope, name)):
        return replace(result, is_exact=True)
    is_loose = is_guess or takes_any or len(parts(name)) < 2
    if not elsewhere:
        has_more = scope.has_external_part or scope.named("__getattr__")
        needed = Similarity.SWAPPED if is_loose else Similarity.RELATED if has_more else Similarity.NONE
        return replace(result, answer="suspect" if grade >= needed else "absent")
    if not (is_loose or table.index.in_code(name, [each.path for each in scope.owners])):
        return replace(result, answer="suspect")
    return Lookup("open", "owner_is_open", why=f"{why} But it may have members that the sources do not spell out.")


def _has_in_its_code(table: SymbolTable, scope: Scope, name: str) -> bool:
    """As where its own file adds the member later, with `owner.name = ...`."""
    hits = table.index.find_all(name, paths={each.path for each in scope.owners[:20]})
    return any(_ADDS.match(table.library.read(hit.path), max(0, hit.start - 1)) for hit in islice(hits, 50))


def _may_be_built_in(scope: Scope) -> bool:
    """Whether the owner may be a list, a string, an error or an emitter, and so have their members too."""
    known = {each.name for each in scope.owners}
    outside = {name.rpartition(".")[2] for each in scope.owners for name in each.types} - known
    return bool(outside - {"Generic", "Protocol", "ABC"}) or not scope.is_closed
