"""Sends each mention to the look-up for its kind, and weighs the answer against the draft's stance."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agentgate.extract.mention import Mention
from agentgate.rules.code.commands import Commands
from agentgate.rules.code.events import is_only_consumed, judge_string
from agentgate.rules.code.finding import FOREIGN, Finding
from agentgate.rules.code.likeness import parts
from agentgate.rules.code.names import Names
from agentgate.rules.code.paths import Paths
from agentgate.rules.code.reading import Reading
from agentgate.rules.code.resolver import Resolver
from agentgate.rules.code.routes import Routes, judge_route
from agentgate.rules.code.scopes import Scopes
from agentgate.rules.code.values import Values
from agentgate.rules.rule import Case

_LONGEST = 300
_EVENT_CALL = re.compile(r"(?:^|\.)(?:on|once|emit\w*|subscribe|publish|addEventListener|environ|environ\.get|getenv)$")


class Judge:
    """Build it with `case.derived(Judge)`."""

    def __init__(self, case: Case) -> None:
        self.library, self.reading = case.library, case.derived(Reading)
        self.resolver = Resolver(self.reading, case.library.derived(Scopes))
        self.table, self.index = self.resolver.table, self.resolver.index
        self.names, self.values = Names(self.resolver), Values(self.resolver)
        self._findings: dict[Mention, Finding] = {}

    def verdicts(self) -> Iterator[tuple[Mention, Finding]]:
        """Each mention that is a claim. The answer is `found`, `wrong` or `open`."""
        for mention in self.reading.mentions.found:
            finding = self._weighed(mention, self.finding(mention))
            if finding.answer != "foreign":
                yield mention, finding

    def finding(self, mention: Mention) -> Finding:
        if mention not in self._findings:
            self._findings[mention] = self._look_up(mention) if len(mention.text) < _LONGEST else FOREIGN
        return self._findings[mention]

    def _look_up(self, mention: Mention) -> Finding:
        match mention.kind:
            case "route":
                return judge_route(self.library.derived(Routes), mention, self.reading.text)
            case "command" | "flag":
                return self.library.derived(Commands).judge(mention, self.reading)
            case "path":
                return self.library.derived(Paths).judge(mention.text)
            case "module":
                return self.resolver.resolve(mention)
            case "argument" | "key":
                return self._argument(mention)
            case "word":
                return self.values.judge(mention) or self._word(mention)
            case "literal":
                return self._literal(mention)
        return self._dotted(mention) if mention.parent or re.search("[.#]", mention.text) else self._name(mention)

    def _word(self, mention: Mention) -> Finding:
        finding = self.names.on_named_owner(mention)
        return finding if finding and finding.answer == "found" else FOREIGN

    def _name(self, mention: Mention) -> Finding:
        if mention.text in self.reading.mentions.bound:
            resolved = self.resolver.resolve(mention)
            if resolved.answer == "found" or mention.marking == "block":
                return resolved
        finding = self.names.judge(mention, mention.text)
        value = self.values.judge(mention) if finding.reason != "member_of_owner" else None
        if value and (
            value.answer == "found" or finding.answer != "found" or value.reason == "wrong_spelling" or mention.is_plain
        ):
            return value if value.answer != "open" or finding.answer == "found" else finding
        if finding.answer in ("absent", "suspect") and len(parts(mention.text)) > 1 and mention.marking != "block":
            string = judge_string(self.table, mention.text)
            return string if string.answer == "wrong" and string.actual else finding
        if finding.reason == "used_in_code" and is_only_consumed(self.table, mention.text):
            return judge_string(self.table, mention.text)
        return finding

    def _dotted(self, mention: Mention) -> Finding:
        finding = self.resolver.resolve(mention)
        if finding.answer == "found":
            return finding
        if mention.marking != "block" and not mention.is_called and not mention.parent:
            string = judge_string(self.table, mention.text)
            if string.answer in ("found", "wrong") or (finding.reason == "owner_unknown" and string.answer != "absent"):
                return string
            if string.answer == "open" or (string.reason == "only_outside_code" and finding.answer != "wrong"):
                return string
        root, _, last = mention.text.rpartition(".")
        if root in ("process.env", "import.meta.env"):
            return self._part(mention, last)
        if finding.reason != "owner_unknown":
            return finding
        if written := next((spot for spot in self.index.spots(mention.text) if spot.zone == "code"), None):
            return Finding("found", "used_in_code", (written,))
        by_itself = self._part(mention, last)
        return (
            by_itself
            if by_itself.answer in ("wrong", "suspect") or (by_itself.answer == "absent" and not root[:1].isupper())
            else finding
        )

    def _part(self, mention: Mention, name: str) -> Finding:
        finding = self.names.judge(Mention("name", name, mention.end - len(name), mention.marking), name)
        return replace(finding, actual=mention.text.removesuffix(name) + finding.actual) if finding.actual else finding

    def _argument(self, mention: Mention) -> Finding:
        finding = self.resolver.resolve(mention)
        if finding.reason not in ("owner_unknown", "owner_is_open"):
            return finding
        loose = (
            self.names.judge(mention, mention.text)
            if mention.text.isidentifier()
            else judge_string(self.table, mention.text)
        )
        if finding.reason == "owner_is_open":
            return loose if loose.answer == "found" and not mention.is_plain else finding
        if loose.answer == "found" and mention.is_plain:
            return FOREIGN
        is_own_variable = (
            mention.text in self.reading.mentions.bound and loose.answer != "found" and len(parts(mention.text)) < 3
        )
        return loose if loose.answer in ("found", "wrong", "suspect") and not is_own_variable else FOREIGN

    def _literal(self, mention: Mention) -> Finding:
        if value := self.values.judge(mention):
            return value
        text = mention.text
        if mention.marking == "block" or mention.parent:
            if not (mention.parent and _EVENT_CALL.search(mention.parent.text)):
                return FOREIGN
        if text.isidentifier():
            finding = self.names.judge(mention, text)
            return FOREIGN if finding.answer in ("absent", "open") and mention.marking != "quoted" else finding
        if "/" in text and self.library.derived(Paths).find(text):
            return self.library.derived(Paths).judge(text)
        return judge_string(self.table, text.replace("\\", ""))

    def _weighed(self, mention: Mention, finding: Finding) -> Finding:
        if finding.answer == "foreign":
            return finding
        stance = self.reading.stance(mention)
        if finding.answer == "found":
            return FOREIGN if stance == "removed" else finding
        if stance != "asserted":
            return FOREIGN
        if finding.answer == "open":
            return finding
        name = mention.text.rpartition(".")[2]
        if (name in self.reading.own_names and mention.kind in ("name", "literal") and mention.marking != "block") or (
            mention.kind == "name" and "." in mention.text and name in self.reading.own_names
        ):
            return FOREIGN
        if not self._fails(mention, finding):
            return replace(finding, answer="open", actual=None)
        return self._if_proved(mention, finding)

    def _fails(self, mention: Mention, finding: Finding) -> bool:
        if finding.answer == "wrong":
            return True
        if self.reading.is_hedged(mention):
            return False
        if finding.answer == "suspect":
            return True
        if self.index.is_small:
            is_marked = (
                mention.marking == "ticked" or mention.method or (mention.marking == "bare" and mention.is_called)
            )
            is_word = mention.is_plain and not mention.is_called
            return (
                bool(is_marked) and not is_word and (mention.kind != "literal" or finding.reason == "only_outside_code")
            )
        others = [
            self.finding(each).answer for each in mention.peers[:30] if each is not mention and each.kind != "word"
        ]
        return (
            finding.reason != "only_outside_code"
            and not mention.is_plain
            and others.count("found") >= max(2, len(others) / 2)
        )

    def _if_proved(self, mention: Mention, finding: Finding) -> Finding:
        """An absence counts only if everything was read."""
        if self.library.gaps and finding.answer != "wrong":
            return Finding("open", "search_incomplete", why=f"{finding.why} {self.library.absence_note()}")
        if finding.answer != "wrong" and not mention.is_plain and (bundle := self.index.bundle_with(mention.text)):
            return Finding("open", "search_incomplete", why=f"It stands only in {bundle}, which is minified.")
        return replace(finding, answer="wrong")
