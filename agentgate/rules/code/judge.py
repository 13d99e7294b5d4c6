"""Sends each mention to the look-up for its kind."""

import re
from dataclasses import replace

from agentgate.codeindex.index import Occurrence
from agentgate.rules.code.commands import Commands
from agentgate.rules.code.events import is_only_consumed, judge_event, judge_string, prefixed_variable
from agentgate.rules.code.finding import FOREIGN, UNKNOWN_OWNER, Lookup
from agentgate.rules.code.likeness import parts
from agentgate.rules.code.names import Names
from agentgate.rules.code.paths import Paths
from agentgate.rules.code.reading import Reading
from agentgate.rules.code.resolving.company import Companies
from agentgate.rules.code.resolving.resolver import Resolver
from agentgate.rules.code.resolving.scopes import Scopes
from agentgate.rules.code.routing.claims import judge_route
from agentgate.rules.code.routing.routes import Routes
from agentgate.rules.code.stated.members import Values
from agentgate.rules.mentions.mention import Mention
from agentgate.rules.rule import Case

_LONGEST = 300
_TAKES_EVENT = re.compile(r"(?:^|\.)(?:on|once|emit\w*|subscribe|publish|addEventListener)$")
_TAKES_VARIABLE = re.compile(r"(?:environ|environ\.get|getenv|Getenv)$")
_DOUBTS = ("wrong", "suspect")


class Judge:
    def __init__(self, case: Case) -> None:
        self.library, self.reading = case.library, case.derived(Reading)
        self.resolver = Resolver(self.reading, case.library.derived(Scopes))
        self.table, self.index = self.resolver.table, self.resolver.index
        self.names = Names(self.resolver, Companies(self.resolver.scopes))
        self.values = Values(self.resolver, self.names)
        self._findings: dict[Mention, Lookup] = {}

    def finding(self, mention: Mention) -> Lookup:
        if mention not in self._findings:
            is_short = len(mention.text) < _LONGEST
            self._findings[mention] = self._look_up(mention) if is_short else FOREIGN
        return self._findings[mention]

    def _look_up(self, mention: Mention) -> Lookup:
        match mention.kind:
            case "route":
                return judge_route(self.library.derived(Routes), mention, self.reading.text)
            case "command" | "flag":
                return self.library.derived(Commands).judge(mention)
            case "path":
                return self.library.derived(Paths).judge(mention.text)
            case "module":
                return self.resolver.resolve(mention)
            case "argument" | "key":
                return self._argument(mention)
            case "word":
                return self.values.judge(mention) or self._word(mention)
            case "literal":
                return self.values.judge(mention) or self._literal(mention)
        return self._dotted(mention) if mention.parent or re.search("[.#]", mention.text) else self._name(mention)

    def _word(self, mention: Mention) -> Lookup:
        """An ordinary word is a claim only as a whole item of a list of names."""
        listed = self.names.in_company(mention)
        return listed if listed and listed.answer == "found" and self.reading.is_whole_item(mention) else FOREIGN

    def _name(self, mention: Mention) -> Lookup:
        if mention.text in self.reading.mentions.bound:
            resolved = self.resolver.resolve(mention)
            if resolved.answer == "found" or mention.marking == "block":
                return resolved
        finding = self.names.judge(mention)
        value = self.values.judge(mention) if finding.reason != "member_of_owner" else None
        if value and value.answer == "found":
            return value
        if value and finding.reason != "beside_its_peers" and (value.answer in _DOUBTS or finding.answer == "found"):
            return value  # it may well exist, but it is not this enum's
        if finding.answer in ("absent", *_DOUBTS) and (composed := prefixed_variable(self.table, mention.text)):
            return composed
        if finding.answer in ("absent", "suspect") and len(parts(mention.text)) > 1 and mention.marking != "block":
            string = judge_string(self.table, mention.text)
            return string if string.answer == "wrong" and string.actual else finding
        is_as_written = any(isinstance(each, Occurrence) and each.text == mention.text for each in finding.places)
        if finding.reason == "used_in_code" and is_as_written and is_only_consumed(self.table, mention.text):
            return judge_string(self.table, mention.text)
        return finding

    def _dotted(self, mention: Mention) -> Lookup:
        finding = self.resolver.resolve(mention)
        if finding.answer == "found":
            return finding
        root, _, last = mention.text.rpartition(".")
        if root in ("process.env", "import.meta.env"):
            return self._last_part(mention, last)
        if mention.marking != "block" and not mention.is_called and not mention.parent:
            string = judge_string(self.table, mention.text)
            if string.answer in ("found", "wrong") or string.reason == "only_consumed":
                return string
            if (
                finding is UNKNOWN_OWNER
                or finding.is_guess
                or (string.reason == "built_at_run_time" and root.islower())
                or (finding is FOREIGN and string.answer == "suspect" and "." in root and mention.text.islower())
            ):
                finding = string if string.answer != "absent" or string.reason == "only_outside_code" else finding
        if finding is not UNKNOWN_OWNER:
            return finding
        if root and (written := self.index.as_expression(mention.text)):
            return Lookup("found", "used_in_code", (written,))
        alone = self._last_part(mention, last)
        return alone if alone.answer in (*_DOUBTS, "absent") else finding

    def _last_part(self, mention: Mention, name: str) -> Lookup:
        finding = self.names.by_itself(Mention("name", name, mention.end - len(name), mention.marking))
        return replace(finding, actual=mention.text.removesuffix(name) + finding.actual) if finding.actual else finding

    def _argument(self, mention: Mention) -> Lookup:
        finding = self.resolver.resolve(mention)
        if "." in mention.text and finding.answer in _DOUBTS and not finding.actual:
            return UNKNOWN_OWNER  # a path into the caller's own data
        if finding.answer not in ("open", "absent"):
            return finding
        listed = self.names.in_company(mention)
        if finding is not UNKNOWN_OWNER:
            return listed if listed and listed.answer == "suspect" else finding
        if listed and (listed.answer == "found" or listed.actual):
            return listed
        is_name = mention.text.isidentifier()
        loose = self.names.by_itself(mention) if is_name else judge_string(self.table, mention.text)
        if mention.text.isupper() and not mention.parent and self._belongs_to_source(mention):
            setting = self.names.by_itself(replace(mention, marking="ticked"))  # in a file of the source's settings
            if setting.answer in _DOUBTS:
                return replace(setting, answer="suspect")
        is_own_variable = mention.text in self.reading.own_names and len(parts(mention.text)) < 3
        if mention.is_plain or loose.answer == "open" or (is_own_variable and loose.answer != "found"):
            return FOREIGN
        if loose.answer == "found" and mention.parent and not mention.is_plain:
            return Lookup(
                "open", "other_owner", why=f"The code has {mention.text}, but nothing shows that it goes here."
            )
        return loose if loose.answer != "absent" or self._belongs_to_source(mention) else FOREIGN

    def _belongs_to_source(self, mention: Mention) -> bool:
        """Whether it is given to something of the source's, or beside keys that are."""
        if mention.parent and self.finding(mention.parent).answer == "found":
            return True
        return any(not each.is_plain and self.index.in_code(each.text) for each in mention.peers[:30])

    def _literal(self, mention: Mention) -> Lookup:
        text, taker = mention.text.replace("\\", ""), mention.parent.text if mention.parent else ""
        if _TAKES_VARIABLE.search(taker):
            return self.names.by_itself(mention)
        if _TAKES_EVENT.search(taker):
            return judge_event(self.table, text)
        if mention.marking == "block" or mention.parent:
            return FOREIGN
        if text.isidentifier():  # an ordinary word in quotation marks may well be a quotation
            finding = self.names.judge(mention)
            return FOREIGN if mention.is_plain and finding.answer != "found" else finding
        if "/" in text and self.library.derived(Paths).find(text):
            return self.library.derived(Paths).judge(text)
        finding = judge_string(self.table, text)
        listed = self.names.in_company(mention) if finding.answer == "absent" else None
        return listed if listed and listed.answer == "suspect" else finding
