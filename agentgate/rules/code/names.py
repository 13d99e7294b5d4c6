"""R4 and R6: a name with no owner written before it, judged by what the code defines and by the company it keeps."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agentgate.codeindex import Definition
from agentgate.codeindex.definition import Kind
from agentgate.rules.code.absence import missing_from_code
from agentgate.rules.code.composed import composed
from agentgate.rules.code.finding import FOREIGN, Lookup, Place
from agentgate.rules.code.foreign import BUILT_IN, STANDARD_MODULES
from agentgate.rules.code.likeness import Likeness, nearest, sole, style
from agentgate.rules.code.resolving.company import Companies
from agentgate.rules.code.resolving.resolver import Resolver
from agentgate.rules.mentions.mention import Mention

_LOCAL: tuple[Kind, ...] = ("local",)
_VENDORED = re.compile(r"(?:^|/)(?:_?vendor(?:ed)?/|third_party/|static/.*\.[cm]?js$)|[.-](?:min|bundle|umd)\.js$")
_FEW_FILES = 40
_NO_OWNER = Lookup("open", "no_owner_named", why="The code has this word, but nothing shows that it is meant here.")


class Names:
    def __init__(self, resolver: Resolver, companies: Companies) -> None:
        self.reading, self.imports, self.companies = resolver.reading, resolver.imports, companies
        self.table, self.index = resolver.table, resolver.index

    def judge(self, mention: Mention) -> Lookup:
        """By its list, else by the code as a whole."""
        listed = self.in_company(mention)
        if listed and listed.answer == "found":
            return listed
        if mention.text in BUILT_IN and not self.table.types(mention.text):
            return FOREIGN
        alone = self.by_itself(mention)
        return alone if alone.answer in ("wrong", "suspect") else listed or alone

    def in_company(self, mention: Mention) -> Lookup | None:
        company, name = self.companies.of(mention), mention.text
        if company is None or name in BUILT_IN:
            return None
        if place := company.places.get(name):
            return Lookup("found", "beside_its_peers", (place,))
        grade, names = nearest(name, company.places)
        if grade is Likeness.RESPELT and mention.marking == "bare" and style(name) == "Capital" != style(names[0]):
            return None  # a product, as prose writes it, among the names of packages
        places = tuple(company.places[each] for each in names[:3]) or (company.holder,)
        why = f"{company.holder.full_name or company.holder.path} has the others of this list, but no {name}."
        finding = Lookup("suspect", "not_beside_its_peers", places, sole(grade, names), why)
        undecided = replace(finding, answer="open", actual=None)
        is_slip = grade >= Likeness.MISTYPED and (company.is_strong or not mention.is_plain)
        if not self.index.in_code(name):
            is_invented = (company.is_strong or not mention.is_plain) and not self.index.outside_code(name)
            return finding if is_slip or is_invented else undecided
        first_held = next(each.text for each in mention.peers if each.text in company.places)
        if style(name) != style(first_held) and grade is not Likeness.RESPELT:
            return None
        if is_slip and company.is_strong and not self.index.in_code(name, [company.holder.path]):
            return finding
        return undecided if mention.is_plain or (company.hits > 2 and company.holder.kind != "module") else None

    def by_itself(self, mention: Mention) -> Lookup:
        name = mention.text
        if mention.is_plain:
            return self._plain(mention)
        if place := self._place_of(name) or composed(self.table, name):
            if _VENDORED.search(place.path) and not all(map(_VENDORED.search, self.index.paths["code"])):
                return Lookup("open", "only_vendored", why="It stands in vendored or static files.")
            if self._is_only_local(name, place):
                return Lookup("open", "only_local", why="The code has it only as a variable inside a function.")
            return Lookup("found", "defined" if isinstance(place, Definition) else "used_in_code", (place,))
        if name in STANDARD_MODULES or name in BUILT_IN or (name in self.reading.own_names and mention.kind == "name"):
            return FOREIGN
        return missing_from_code(self.table, mention)

    def _place_of(self, name: str) -> Place | None:
        """Where the code defines the name or, failing that, uses it."""
        if found := next(self.table.named(name, most_files=2), None):
            return found
        if modules := [path for path in self.table.modules(name) if path in self.index.code_paths]:
            return Definition(name, "module", modules[0])
        return self.index.in_code(name)

    def _is_only_local(self, name: str, place: Place) -> bool:
        """A variable inside a function, or a parameter of a private one."""
        if isinstance(place, Definition):
            is_local = _is_private_parameter(place) and self.table.count_files(name) <= 2
            is_local = is_local and all(map(_is_private_parameter, self.table.named(name)))
        else:
            is_bound = self.index.before(place, 5).endswith(("for ", " as ")) and name.islower()
            is_local = is_bound or any(self.table.named(name, _LOCAL, most_files=2))
        return is_local and not (self.index.in_code(f".{name}") or self.index.as_string(name))

    def _plain(self, mention: Mention) -> Lookup:
        """An ordinary word counts only where the code has it beside what the draft has beside it."""
        name = mention.text
        if defined := (name[0].isupper() and self.table.types(name)) or self.imports.module(name):
            return Lookup("found", "defined", tuple(defined))
        for paths in self._neighbourhoods(mention):
            for path in [path for path in paths if self.table.may_define(path, name)][:3]:
                if found := [each for each in self.table.in_file(path, name) if each.kind not in ("local", "import")]:
                    return Lookup("found", "defined", tuple(found))
            if string := self.index.as_string(name, paths):
                return Lookup("found", "used_in_code", (string,))
        if name in STANDARD_MODULES or name in self.reading.own_names:
            return FOREIGN
        if self.index.in_code(name):
            return _NO_OWNER
        return missing_from_code(self.table, mention)

    def _neighbourhoods(self, mention: Mention) -> Iterator[list[str]]:
        holding = self.index.files_with(mention.text)
        mine = set(holding)
        for other in [*self.reading.around(mention, 1), *mention.peers[:8]]:
            theirs = self.index.files_with(other.text.rpartition(".")[2]) if other.text != mention.text else []
            if 0 < len(theirs) <= _FEW_FILES and other.kind != "word":
                yield sorted((path for path in theirs if path in mine), key=self.table.library.size)
        if (len(holding) <= 3 and not mention.peers) or mention.is_called:
            yield holding


def _is_private_parameter(each: Definition) -> bool:
    function = each.owner.name if each.kind == "parameter" and each.owner else ""
    return function.startswith("_") and not function.endswith("__")
