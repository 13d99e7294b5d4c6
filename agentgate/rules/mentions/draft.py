"""All the mentions of one draft, with the writer's intent for each and the mentions around each."""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property

from agentgate.codeindex import memoized
from agentgate.codeindex.languages import role_of
from agentgate.rules.mentions import Mention, Mentions
from agentgate.rules.mentions.code import add_local_url, add_route, is_command, read_command, read_snippet
from agentgate.rules.mentions.prose import read_prose
from agentgate.rules.rule import Case
from agentgate.rules.wording import Intent, intent_at, is_hedged
from agentgate.sources.library import Library
from agentgate.text.outline import Block, Outline, Sentence

MANIFESTS = ("entry_points.txt", "pyproject.toml", "package.json")
_SCRIPT_TABLES = re.compile(
    r"""\[(?:console_scripts|project\.scripts|tool\.poetry\.scripts)\]([^\[]*)|"bin"\s*:\s*\{([^}]*)"""
)
_PHRASE_GOES_ON = re.compile(r"\s(?!and\b|or\b)[A-Za-z`]")
_SHELLS = ("sh", "bash", "shell", "zsh", "console", "shell-session", "powershell", "env", "dotenv", "dockerfile")
_SETTINGS = ("yaml", "yml", "toml", "ini", "cfg")
_UNTAGGED = ("", "text", "txt", "plain", "plaintext", "http")
_NOT_CODE = ("mermaid", "diff", "markdown", "md", "html", "xml", "css", "sql", "nginx", "log", "csv")
_LINE = re.compile(r"(?:[^\n\\]|\\\r?\n?)+")
_REQUEST_LINE = re.compile(r"\s*(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)\s+(/[^\s,]*)")
_REQUEST_TO_URL = re.compile(r"\s*[A-Z]{3,7} https?://")
_SETTING = re.compile(
    r"""([ \t]*(?:- )?)([A-Za-z_][\w.-]*)(?::(?=\s|$)|[ ]*=)[ ]*(?:["']?([A-Za-z][\w.:-]*)["']?\s*$)?"""
)
_YAML_LINE = re.compile(r"\s*(?:#|- |[\w.-]+:(?:\s*$| [^;]*[^,;{\s]\s*$))")
_TITLE = re.compile(r"(?<![\w`./-])[A-Z][a-z]{2,}(?![\w`.(-])", re.ASCII)


class DraftMentions:
    def __init__(self, case: Case) -> None:
        self.outline, self.text = case.outline, case.text
        has_files = case.library.has_file_sources
        programs = case.library.derived(program_names) if has_files else frozenset()
        self.mentions = find_mentions(case.outline, has_files, programs)
        self._by_sentence: dict[int, list[Mention]] = defaultdict(list)
        self._heading_starts = [each.start for each in self.outline.sentences if each.block.kind == "heading"]
        for each in self.mentions.found:
            self._by_sentence[self.outline.index_at(each.start)].append(each)

    def sentence(self, mention: Mention) -> Sentence:
        return self.outline.sentence_at(mention.start)

    def in_sentence(self, offset: int) -> list[Mention]:
        return self._by_sentence.get(self.outline.index_at(offset), [])

    def around(self, mention: Mention, sentences_back: int = 2) -> list[Mention]:
        """The other mentions of its sentence and of those just before it in the section, nearest first."""
        last = self.outline.index_at(mention.start)
        section = self.outline.sentences[last].block.headings
        near: list[Mention] = []
        for index in range(max(0, last - sentences_back), last + 1):
            theirs, found = self.outline.sentences[index].block.headings, self._by_sentence.get(index, [])
            if theirs == section[: len(theirs)]:
                at = bisect_right(found, mention.start, key=lambda each: each.start)
                near += (each for each in found[max(0, at - 13) : at + 12] if each is not mention)
        return sorted(near, key=lambda each: abs(each.start - mention.start))[:12]

    def in_heading(self, mention: Mention) -> list[Mention]:
        """The mentions of the heading that it stands under."""
        at = bisect_right(self._heading_starts, mention.start)
        return self.in_sentence(self._heading_starts[at - 1])[:5] if at else []

    def gap(self, one: Mention, other: Mention) -> str:
        """The words between two mentions, without their marks."""
        between = self.text[min(one.end, other.end) : max(one.start, other.start)]
        return (
            between.removeprefix("()").strip('`"“”*').strip(" ").strip("`").rstrip("'‘ ") if len(between) < 80 else "…"
        )

    def intent(self, mention: Mention) -> Intent:
        """A name that the draft proposes or calls removed in one place is so in every place."""
        own = self._own_intent(mention)
        if own == "asserted" and mention.parent and mention.kind != "literal":
            own = self.intent(mention.parent) if mention.parent.text and mention.kind != "flag" else own
        if own != "asserted":
            return own
        root = mention.text.partition(".")[0]
        return self._not_asserted.get(mention.text) or self._not_asserted.get(root, "asserted")

    @memoized
    def _own_intent(self, mention: Mention) -> Intent:
        is_adjacent = mention.method and 0 < mention.start - mention.method_start < 12
        return intent_at(self.outline, mention.method_start if is_adjacent else mention.start, mention.end)

    @cached_property
    def _not_asserted(self) -> dict[str, Intent]:
        named = (each for each in self.mentions.found if each.marking != "block" and not each.is_plain)
        named = (each for each in named if each.kind != "command" or each.parent)  # a program outlives its command
        return {each.text: intent for each in named if (intent := self._own_intent(each)) != "asserted"}

    @cached_property
    def own_names(self) -> frozenset[str]:
        """What the draft's own code defines."""
        bound = self.mentions.bound
        values = ((name, each) for name in bound for _, each in bound[name] if each and not each.is_called)
        imported = {name for name, each in values if (each.parent or each).kind == "module"}
        return self._added | (bound.keys() - imported)

    def is_own(self, mention: Mention) -> bool:
        """Whether it is, or ends in, a name that the draft's code brings in."""
        if mention.kind == "name" and "." in mention.text:
            *owners, _ = steps = mention.text.split(".")
            return not any(each[:1].isupper() for each in owners) and not self._added.isdisjoint(steps[1:])
        return mention.kind in ("name", "literal") and mention.marking != "block" and mention.text in self.own_names

    @cached_property
    def _added(self) -> frozenset[str]:
        """Members that the draft's code may add, as `app.db = ...` and `decorate("db", ...)` do."""
        strings = (each for each in self.mentions.found if each.kind == "literal" and each.marking == "block")
        given = (each for each in strings if each.parent and each.parent.is_called)
        assigned = (each.text for each in self.mentions.found if each.is_assigned and each.text.count(".") == 1)
        return frozenset(
            [each.text for each in given if each.parent and not each.parent.text.endswith((".on", ".once"))]
            + [each.partition(".")[2] for each in assigned if each[0].islower()]
        )

    def is_hedged(self, mention: Mention, source_is_ours: bool) -> bool:
        sentence, is_prose = self.sentence(mention), mention.marking != "block"
        return is_prose and is_hedged(sentence, mention.start, is_name=True, source_is_ours=source_is_ours)

    def is_whole_item(self, word: Mention) -> bool:
        """Whether a bare word is a whole item of its list, and not the end of what leads up to it or half a phrase."""
        before = self.text[max(0, word.start - 4) : word.start].strip(" *")
        if self.sentence(word).block.kind == "row" and before.endswith("|"):
            return True
        return bool(word.peers) and word is not word.peers[0] and not _PHRASE_GOES_ON.match(self.text, word.end)

    def inline_list(self, mention: Mention) -> list[Mention]:
        """The list that it stands in within its sentence, or just itself."""
        is_inline = mention.peers and self.sentence(mention.peers[0]) is self.sentence(mention.peers[-1])
        return mention.peers if is_inline else [mention]


def program_names(library: Library) -> frozenset[str]:
    """The names under which the source can be run."""
    manifests = library.texts(each for each in library.paths if each.endswith(MANIFESTS))
    tables = [found[1] or found[2] or "" for _, text in manifests for found in _SCRIPT_TABLES.finditer(text)]
    scripts = [name for table in tables for name in re.findall(r"""(?m)(?:^|,)\s*"?([\w-]+)"?\s*[=:]""", table)]
    mains = (path for path in library.paths if path.endswith(("/__main__.py", "/main.go")))
    return frozenset((*scripts, *(path.split("/")[-2] for path in mains if role_of(path) == "code")))


def find_mentions(outline: Outline, with_words: bool = True, programs: frozenset[str] = frozenset()) -> Mentions:
    """`with_words` also takes ordinary words that may be values, which only a source can tell from prose."""
    mentions = Mentions(programs)
    columns: dict[tuple[int, int], list[Mention]] = defaultdict(list)
    run, block = 0, None
    for sentence in outline.sentences:
        is_new_block = sentence.block is not block
        if is_new_block and (block is None or (block.kind, block.level) != (sentence.block.kind, sentence.block.level)):
            run += 1
        block, first = sentence.block, len(mentions.found)
        if block.kind != "code":
            read_prose(outline.text, sentence, mentions, with_words and block.kind not in ("heading", "header_row"))
            for title in _TITLE.finditer(sentence.text) if with_words and block.kind == "heading" else ():
                mentions.add("word", title[0], sentence.start + title.start(), "bare")  # it may name a class
            if is_new_block and block.kind in ("row", "item"):
                for column, mention in _cell_openers(outline.text, sentence, mentions.found[first:]).items():
                    columns[run, column].append(mention)
        elif is_new_block and block.language not in _NOT_CODE:
            _read_block(outline.text, block, mentions)
    for peers in columns.values():
        for each in peers if len(peers) > 1 else ():
            each.peers = each.peers if len(each.peers) > 1 else peers
    mentions.found.sort(key=lambda each: each.start)
    return mentions


def _cell_openers(text: str, sentence: Sentence, found: list[Mention]) -> dict[int, Mention]:
    """The mention with which each cell of a row begins. A list item is a row of one cell."""
    openers, cell_start = {}, sentence.start
    starts = {each.start: each for each in found}
    for column, cell in enumerate(sentence.text.split("|") if sentence.block.kind == "row" else [sentence.text]):
        if mention := starts.get(cell_start + len(cell) - len(cell.lstrip(" `*\"'"))):
            openers[column] = mention
        cell_start += len(cell) + 1
    return openers


def _read_block(text: str, block: Block, mentions: Mentions) -> None:
    lines = [line for line in _LINE.finditer(text, block.start, block.end) if line[0].strip()]
    is_untagged = block.language in _UNTAGGED
    if block.language in _SETTINGS or (is_untagged and all(_YAML_LINE.match(line[0]) for line in lines)):
        _read_settings(lines, mentions)
        return
    code_start = block.start
    for line in lines:
        if request := _REQUEST_LINE.match(text, *line.span()):
            add_route(text, request.start(1), request[1], "block", mentions)
        elif _REQUEST_TO_URL.match(text, *line.span()):
            add_local_url(text, *line.span(), "block", mentions)
        elif block.language in _SHELLS or (is_untagged and is_command(line[0])):
            read_command(text, *line.span(), "block", mentions)
            add_local_url(text, *line.span(), "block", mentions)
        else:
            continue
        read_snippet(text, code_start, line.start(), "block", mentions)
        code_start = line.end()
    read_snippet(text, code_start, block.end, "block", mentions)


def _read_settings(lines: list[re.Match[str]], mentions: Mentions) -> None:
    open_keys: list[tuple[int, Mention]] = []
    siblings: dict[Mention | None, list[Mention]] = defaultdict(list)
    for line in lines:
        if setting := _SETTING.match(line.string, *line.span()):
            depth = len(setting[1])
            open_keys = [each for each in open_keys if each[0] < depth]
            key = mentions.add("key", setting[2], setting.start(2), "block", open_keys[-1][1] if open_keys else None)
            open_keys.append((depth, key))
            key.peers = siblings[key.parent]
            key.peers.append(key)
            if setting[3]:
                mentions.add("literal", setting[3], setting.start(3), "block", key)
