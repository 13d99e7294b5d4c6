"""Sends each mention to the search for its kind.

A name with an owner before it goes to `resolver`, which follows it through `scopes`. One with none goes to
`unqualified`. Either may turn out to be a value of an enum (`enums`), or an event or key (`strings`).
"""

import re
from dataclasses import replace

from agentgate.codeindex import Occurrence, memoized
from agentgate.rules.commands import Commands
from agentgate.rules.lookup import NO_CLAIM, UNKNOWN_OWNER, Lookup
from agentgate.rules.mentions import Mention
from agentgate.rules.mentions.draft import DraftMentions
from agentgate.rules.names.enums import EnumChecker
from agentgate.rules.names.resolver import Resolver
from agentgate.rules.names.strings import is_only_consumed, look_up_event, look_up_string, prefixed_variable
from agentgate.rules.names.unqualified import UnqualifiedNames
from agentgate.rules.paths import Paths
from agentgate.rules.routes import Routes, look_up_route
from agentgate.rules.rule import Case
from agentgate.rules.scopes import Scopes
from agentgate.rules.similarity import parts

_LONGEST = 300
_TAKES_EVENT = re.compile(r"(?:^|\.)(?:on|once|emit\w*|subscribe|publish|addEventListener)$")
_TAKES_VARIABLE = re.compile(r"(?:environ|environ\.get|getenv|Getenv)$")
_DOUBTS = ("wrong", "suspect")


class MentionChecker:
    def __init__(self, case: Case) -> None:
        self.library, self.draft = case.library, case.derived(DraftMentions)
        self.resolver = Resolver(self.draft, case.library.derived(Scopes))
        self.table, self.index = self.resolver.table, self.resolver.index
        self.names = UnqualifiedNames(self.resolver)
        self.values = EnumChecker(self.resolver, self.names.list_owners)

    @memoized
    def look_up(self, mention: Mention) -> Lookup:
        if len(mention.text) >= _LONGEST:
            return NO_CLAIM
        match mention.kind:
            case "route":
                return look_up_route(self.library.derived(Routes), mention, self.draft.text)
            case "command" | "flag":
                return self.library.derived(Commands).look_up(mention)
            case "path":
                return self.library.derived(Paths).look_up(mention.text)
            case "module":
                return self.resolver.resolve(mention)
            case "argument" | "key":
                return self._argument(mention)
            case "word":
                return self.values.look_up(mention) or self._word(mention)
            case "literal":
                return self.values.look_up(mention) or self._literal(mention)
        return self._dotted(mention) if mention.parent or re.search("[.#]", mention.text) else self._name(mention)

    def _word(self, mention: Mention) -> Lookup:
        """An ordinary word is a claim only as a whole item of a list of names."""
        listed = self.names.in_list(mention)
        return listed if listed and listed.answer == "found" and self.draft.is_whole_item(mention) else NO_CLAIM

    def _name(self, mention: Mention) -> Lookup:
        if mention.text in self.draft.mentions.bound:
            resolved = self.resolver.resolve(mention)
            if resolved.answer == "found" or mention.marking == "block":
                return resolved
        result = self.names.look_up(mention)
        value = self.values.look_up(mention) if result.reason != "member_of_owner" else None
        if value and value.answer == "found":
            return value
        if value and result.reason != "beside_its_peers" and (value.answer in _DOUBTS or result.answer == "found"):
            return value  # it may well exist, but it is not this enum's
        if result.answer in ("absent", *_DOUBTS) and (composed := prefixed_variable(self.table, mention.text)):
            return composed
        if result.answer in ("absent", "suspect") and len(parts(mention.text)) > 1 and mention.marking != "block":
            string = look_up_string(self.table, mention.text)
            return string if string.answer == "wrong" and string.actual else result
        is_as_written = any(isinstance(each, Occurrence) and each.text == mention.text for each in result.places)
        if result.reason == "used_in_code" and is_as_written and is_only_consumed(self.table, mention.text):
            return look_up_string(self.table, mention.text)
        return result

    def _dotted(self, mention: Mention) -> Lookup:
        result = self.resolver.resolve(mention)
        if result.answer == "found":
            return result
        root, _, last = mention.text.rpartition(".")
        if root in ("process.env", "import.meta.env"):
            return self._last_part(mention, last)
        if mention.marking != "block" and not mention.is_called and not mention.parent:
            string = look_up_string(self.table, mention.text)
            if string.answer in ("found", "wrong") or string.reason == "only_consumed":
                return string
            is_built = string.reason == "built_at_run_time" and root.islower()
            is_event = result is NO_CLAIM and string.answer == "suspect" and "." in root and mention.text.islower()
            if result is UNKNOWN_OWNER or result.is_guess or is_event or is_built:
                result = string if string.answer != "absent" or string.reason == "only_outside_code" else result
        if result is not UNKNOWN_OWNER:
            return result
        if root and (written := self.index.as_expression(mention.text)):
            return Lookup("found", "used_in_code", (written,))
        alone = self._last_part(mention, last)
        is_exact = alone.is_exact and "." not in root  # a longer path is as likely another package's
        return replace(alone, is_exact=is_exact) if alone.answer in (*_DOUBTS, "absent") else result

    def _last_part(self, mention: Mention, name: str) -> Lookup:
        result = self.names.by_itself(Mention("name", name, mention.end - len(name), mention.marking))
        return replace(result, actual=mention.text.removesuffix(name) + result.actual) if result.actual else result

    def _argument(self, mention: Mention) -> Lookup:
        result = self.resolver.resolve(mention)
        if "." in mention.text and result.answer in _DOUBTS and not result.actual:
            return UNKNOWN_OWNER  # a path into the caller's own data
        if result.answer not in ("open", "absent"):
            return result
        listed = self.names.in_list(mention)
        if result is not UNKNOWN_OWNER:
            return listed if listed and listed.answer == "suspect" else result
        if listed and (listed.answer == "found" or listed.actual):
            return listed
        is_name = mention.text.isidentifier()
        loose = self.names.by_itself(mention) if is_name else look_up_string(self.table, mention.text)
        is_own_variable = mention.text in self.draft.own_names and len(parts(mention.text)) < 3
        if mention.is_plain or loose.answer == "open" or (is_own_variable and loose.answer != "found"):
            return NO_CLAIM
        if loose.answer == "found" and mention.parent and not mention.is_plain:
            why = f"The code has {mention.text}, but nothing shows that it goes here."
            return Lookup("open", "other_owner", why=why)
        is_ours = mention.parent and self.look_up(mention.parent).answer == "found"
        is_among_ours = any(not each.is_plain and self.index.in_code(each.text) for each in mention.peers[:30])
        return loose if loose.answer != "absent" or is_ours or is_among_ours else NO_CLAIM

    def _literal(self, mention: Mention) -> Lookup:
        text, taker = mention.text.replace("\\", ""), mention.parent.text if mention.parent else ""
        if _TAKES_VARIABLE.search(taker):
            return self.names.by_itself(mention)
        if _TAKES_EVENT.search(taker):
            return look_up_event(self.table, text)
        if mention.marking == "block" or mention.parent:
            return NO_CLAIM
        if text.isidentifier():  # an ordinary word in quotation marks may well be a quotation
            result = self.names.look_up(mention)
            return NO_CLAIM if mention.is_plain and result.answer != "found" else result
        if "/" in text and self.library.derived(Paths).find(text):
            return self.library.derived(Paths).look_up(text)
        result = look_up_string(self.table, text)
        listed = self.names.in_list(mention) if result.answer == "absent" else None
        return listed if listed and listed.answer == "suspect" else result
