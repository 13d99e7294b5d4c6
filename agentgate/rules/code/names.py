"""R4 and R6: a name with no owner written before it, judged by what the code defines and by the company it keeps."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from agentgate.extract.mention import Mention
from agentgate.rules.code.absence import missing_from_code
from agentgate.rules.code.composed import composed
from agentgate.rules.code.finding import FOREIGN, Finding, Place
from agentgate.rules.code.foreign import BUILT_IN, STANDARD_MODULES
from agentgate.rules.code.likeness import Likeness, nearest, sole, style
from agentgate.rules.code.ownership.emitters import event_of
from agentgate.rules.code.ownership.homes import Homes
from agentgate.rules.code.ownership.owners import Owners
from agentgate.rules.code.ownership.topics import Topics
from agentgate.rules.code.resolving.company import Companies
from agentgate.rules.code.resolving.resolver import Resolver
from agentgate.sources.definitions import Definition
from agentgate.sources.definitions.definition import Kind
from agentgate.sources.definitions.index import Spot

_LOCAL: tuple[Kind, ...] = ("local",)
_VENDORED = re.compile(r"(?:^|/)(?:_?vendor(?:ed)?/|third_party/|static/.*\.[cm]?js$)|[.-](?:min|bundle|umd)\.js$")
_HABITUAL = 3
_FEW_FILES = 40
_NO_OWNER = Finding("open", "no_owner_named", why="The code has this word, but nothing shows that it is meant here.")


class Names:
    def __init__(self, resolver: Resolver, companies: Companies) -> None:
        self.reading, self.imports, self.companies = resolver.reading, resolver.imports, companies
        self.table, self.index, self.owners = resolver.table, resolver.index, Owners(resolver, companies)
        self.resolver, self.homes, self.topics = resolver, Homes(self.owners), Topics(self.owners)

    def judge(self, mention: Mention) -> Finding:
        """By its owner, else by its list, else by the code as a whole."""
        owned = self.owners.judge(mention) if mention.marking != "block" else None
        if owned and owned.answer == "found":
            return owned
        listed = self.in_company(mention)
        if listed and listed.answer == "found" and not owned:
            return listed
        if mention.text in BUILT_IN and not self.table.types(mention.text):
            return FOREIGN
        alone = self.by_itself(mention)
        doubts = [each for each in (alone, owned, listed) if each and each.answer in ("wrong", "suspect")]
        return next(iter(doubts), None) or owned or listed or self.in_context(mention, alone)

    def reviewed(self, mention: Mention, finding: Finding) -> Finding:
        """The last word on any mention: what exists may still be given to the wrong owner."""
        if mention.kind == "literal" and mention.parent:
            return self._listened_for(mention, mention.parent, finding) or finding
        if mention.marking == "block":
            return finding
        if finding.answer == "found" and (doubt := self.homes.doubt(mention)):
            return doubt
        if finding.reason in ("beside_its_peers", "not_beside_its_peers") and finding.answer != "suspect":
            owned = self.owners.judge(mention)
            if owned and owned.answer == "suspect":
                return owned
            if mention.kind == "name" and self._may_be_member(mention):
                by_topic = self.topics.judge(mention, finding)
                return by_topic if by_topic.answer == "suspect" or finding.answer == "found" else finding
        return finding

    def _listened_for(self, event: Mention, call: Mention, finding: Finding) -> Finding | None:
        root, _, method = call.text.rpartition(".")
        if finding.answer not in ("found", "open") or method not in ("on", "once") or not root:
            return None
        emitter = self.resolver.emitter(replace(call, text=root, is_called=False))
        return event_of(self.table, event.text, self.resolver.scopes.members(emitter)) if emitter else None

    def _may_be_member(self, mention: Mention) -> bool:
        return mention.marking != "block" and not mention.text[:1].isupper() and not self.index.is_small

    def in_context(self, mention: Mention, finding: Finding) -> Finding:
        """A member of something is not confirmed where the draft is speaking of something else."""
        is_member = finding.answer == "found" and self._may_be_member(mention)
        return self.topics.judge(mention, finding) if is_member else finding

    def in_company(self, mention: Mention) -> Finding | None:
        company, name = self.companies.of(mention), mention.text
        if company is None or name in BUILT_IN:
            return None
        if place := company.places.get(name):
            return Finding("found", "beside_its_peers", (place,))
        grade, names = nearest(name, company.places)
        if grade is Likeness.RESPELT and mention.marking == "bare" and style(name) == "Capital" != style(names[0]):
            return None  # a product, as prose writes it, among the names of packages
        places = tuple(company.places[each] for each in names[:3]) or (company.holder,)
        why = f"{company.holder.full_name or company.holder.path} has the others of this list, but no {name}."
        finding = Finding("suspect", "not_beside_its_peers", places, sole(grade, names), why)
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

    def by_itself(self, mention: Mention) -> Finding:
        name = mention.text
        if mention.is_plain:
            return self._plain(mention)
        if place := self._place_of(name) or composed(self.table, name):
            if _VENDORED.search(place.path) and not (place := self._outside_vendored(place, name)):
                return Finding("open", "only_vendored", why="It stands only in vendored or static files.")
            if isinstance(place, Spot) and self._is_only_in_strings(name, place):
                return Finding("open", "only_in_string", why="The code has it only inside a longer string.")
            if self._is_only_local(name, place):
                return Finding("open", "only_local", why="The code has it only as a variable inside a function.")
            return Finding("found", "defined" if isinstance(place, Definition) else "used_in_code", (place,))
        if name in STANDARD_MODULES or name in BUILT_IN or (name in self.reading.own_names and mention.kind == "name"):
            return FOREIGN
        finding = missing_from_code(self.table, mention)
        is_habit = self._uses[name] > _HABITUAL and not self.index.is_small and self.index.outside_code(name)
        if finding.answer != "foreign" and finding.reason != "wrong_spelling" and is_habit:
            return replace(finding, answer="open", actual=None)  # a manual's own name for a parameter
        return finding

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(each.text for each in self.reading.mentions.found)

    def _place_of(self, name: str) -> Place | None:
        """Where the code defines the name or, failing that, uses it."""
        if found := next(self.table.named(name, most_files=2), None):
            return found
        if modules := [path for path in self.table.modules(name) if path in self.index.code_paths]:
            return Definition(name, "module", modules[0])
        return self.index.in_code(name)

    def _outside_vendored(self, place: Place, name: str) -> Place | None:
        if all(map(_VENDORED.search, self.index.paths["code"])):
            return place
        return self.index.in_code(name, [path for path in self.index.files_with(name) if not _VENDORED.search(path)])

    def _is_only_in_strings(self, name: str, spot: Spot) -> bool:
        """As part of a path or an address."""
        spots = (each for each in islice(self.index.spots(name), 50) if each.zone in ("code", "string"))
        return spot.text == name and "/" in spot.string and name.islower() and all("/" in each.string for each in spots)

    def _is_only_local(self, name: str, place: Place) -> bool:
        """A variable inside a function, or a parameter of a private one."""
        if isinstance(place, Definition):
            is_local = _is_private_parameter(place) and self.table.count_files(name) <= 2
            is_local = is_local and all(map(_is_private_parameter, self.table.named(name)))
        else:
            is_bound = self.index.before(place, 5).endswith(("for ", " as ")) and name.islower()
            is_local = is_bound or any(self.table.named(name, _LOCAL, most_files=2))
        return is_local and not (self.index.in_code(f".{name}") or self.index.as_string(name))

    def _plain(self, mention: Mention) -> Finding:
        """An ordinary word counts only where the code has it beside what the draft has beside it."""
        name = mention.text
        if defined := (name[0].isupper() and self.table.types(name)) or self.imports.module(name):
            return Finding("found", "defined", tuple(defined))
        for paths in self._neighbourhoods(mention):
            for path in [path for path in paths if self.table.may_define(path, name)][:3]:
                if found := [each for each in self.table.in_file(path, name) if each.kind not in ("local", "import")]:
                    return Finding("found", "defined", tuple(found))
            if string := self.index.as_string(name, paths):
                return Finding("found", "used_in_code", (string,))
        if name in STANDARD_MODULES or name in self.reading.own_names:
            return FOREIGN
        if self.index.in_code(name):
            return _NO_OWNER
        return self._in_wrong_case(mention) or missing_from_code(self.table, mention)

    def _in_wrong_case(self, mention: Mention) -> Finding | None:
        """A marked word that the code has as a string in another case, beside what the draft has beside it."""
        is_acronym = mention.text.isupper() and not (self.index.is_small or mention.peers)
        if mention.marking not in ("ticked", "quoted") or is_acronym or mention.text.lower() in self.imports.packages:
            return None
        for other in (mention.text.lower(), mention.text.upper()):
            near = [path for paths in self._neighbourhoods(replace(mention, text=other)) for path in paths]
            if spot := self.index.as_string(other, None if self.index.is_small else near):
                return Finding("suspect", "wrong_spelling", (spot,), other, f"The code spells it {other}.", "R1")
        return None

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
