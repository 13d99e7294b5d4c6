"""Works out which class a draft's variable is, as `app` in `app.listen`, when the draft never says."""

from collections import Counter
from typing import NamedTuple

from agentgate.codeindex import Definition
from agentgate.rules.code.likeness import folded, parts
from agentgate.rules.code.resolving.scopes import Scopes


class Receiver(NamedTuple):
    classes: list[Definition]
    is_confirmed: bool
    """Enough of the members that the draft uses on it are there."""


def infer(scopes: Scopes, name: str, used: set[str]) -> Receiver:
    """A class that the variable is named after, if it has a member that is used. Else the one that has the most."""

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
        return Receiver([each for each in named if folded(each.name) == folded(name)] or named[:3], False)
    most = max(scores.values())
    exact = [each for each in scores if folded(each.name) == folded(name) and scores[each] == most]
    classes = exact or [each for each in scores if scores[each] == most or each in named]
    prefixes = {
        folded(each.name).removesuffix(folded(name)) for each in classes if each in named and each.owner is each.file
    }
    is_namesake = any(not each or each in scopes.imports.packages or each in table.folders for each in prefixes)
    return Receiver(classes, (is_namesake and 4 * most >= len(used)) or (most > 1 and 2 * most >= len(used)))


def _is_named_after(variable: str, class_name: str) -> bool:
    """As `reply` is after `HttpReply`."""
    mine, theirs = parts(variable), parts(class_name)
    return class_name[0].isupper() and not class_name.isupper() and bool(mine) and theirs[-len(mine) :] == mine
