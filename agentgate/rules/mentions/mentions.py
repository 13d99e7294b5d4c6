"""Finds every piece of a draft that names something in code, however the draft is formatted."""

import re
from collections import defaultdict

from agentgate.rules.mentions.mention import Mention, Mentions
from agentgate.rules.mentions.prose import read_prose
from agentgate.rules.mentions.requests import add_local_url, add_route
from agentgate.rules.mentions.shell import is_command, read_command
from agentgate.rules.mentions.snippets import read_snippet
from agentgate.text.outline import Block, Outline, Sentence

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
