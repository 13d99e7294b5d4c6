"""Mentions in running text, whether they stand in backticks, in quotes or bare."""

import re
from itertools import pairwise

from agentgate.rules.mentions import Marking, Mention, Mentions, code
from agentgate.text.outline import Sentence
from agentgate.text.words import FILLER

_LONGEST_LIST = 60
_PIECES = re.compile(
    rf"""``(?P<double>[^`]{{1,500}})`` | `(?P<ticked>[^`]{{1,500}})` | <code>(?P<tagged>[^<]{{1,500}})</code>
       | (?P<url>\b[a-z]{{2,8}}://[^\s`"')|]+) | \]\([^()\s]{{0,500}}\) | </?[a-z]{{1,10}}(?:\s[^<>]{{0,300}})?>
       | \]\[[^\[\]]{{1,100}}\] | \[[^\[\]]{{1,100}}\]:[ ]\S+  # the label of a link
       | (?P<imports>\bfrom[ ][\w.]{{1,200}}[ ]import[ ]\w+(?:,[ ]\w+(?=[,.;\n]|$))*
                    |\bimport[ ]\{{[^{{}}]{{1,300}}\}}[ ]from[ ]['"][^'"\s]{{1,100}}['"])
       | (?<!\w)["“'‘「](?P<quoted>[^\s"“”'‘’「」`]{{1,100}}?)[,.]?["”'’」](?!\w)
       | (?<![\w/.)}}>~*<-])(?P<route>(?=/[\w{{:]){code.ROUTE})
       | (?:[A-Za-z][a-z]*+[ ](?!import\b|from\b))++  # ordinary words, passed over at once
       | (?P<token>(?:(?<![\w-])--|\./|@)?[\w$](?:[\w$]|\\_|[./:@-](?=\w)|/\.(?=\w))*+)""",
    re.VERBOSE | re.ASCII,
)
_CHAIN = re.compile(r"[A-Za-z_$][\w$]*(?:[.#][A-Za-z_$][\w$]*)*", re.ASCII)
_SHELL_VARIABLE = re.compile(r"\$\{?([A-Z][A-Z0-9_]+)\}?")
_FILE = re.compile(
    r"[\w./@-]*[\w-]\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|cpp|proto|sql|sh|lua|md|rst|txt|html|css|json|ya?ml"
    r"|toml|ini|cfg|conf|lock|xml|csv|tf)(?=(?::\d+(?:-\d+)?|::[\w:]+)?$)|[\w.@-][\w./@-]*/$"
)
_CODE_SPELLING = re.compile(
    r"[A-Za-z0-9]_+[A-Za-z0-9]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z]\w[.:][A-Za-z_]\w|^X-\w|^c\."
)
_NOT_OURS = re.compile(
    r"^[\W\d]*\d[\W\d]*\w{0,3}$|^[v^~<>=]+\d|\w@|://|\.(?:com|org|net|io|dev|IO|JS|NET|png|jpg|gif|svg)\b|-\d|^\W+$"
)
_NO_NAME = re.compile(r"[KMGT]iB|(?:GET|POST|PUT|PATCH)(?:ing|ed)")
_TOKEN = re.compile(r"@?\w(?:[\w.:/-]|\\_)*+(?<![./-])|\.[\w.-]+|\[\w+\]", re.ASCII)
_ARGUMENTS = re.compile(r"\((?:[^()\n]|\([^()\n]{0,100}\)){0,300}\)")
_LIST_GAP = re.compile(
    r"""(?:\(\))?[`"”'’*]*\s?(?:,|,? (?:and|or|then)|, and then|/|→|->|[、，和或及与])\s?[`"“'‘*]*"""
)
_LISTED_WORDS = re.compile(
    r"\b[A-Za-z][\w-]*+(?:(?:, (?:and |or )?| and | or |\s?[、和或]\s?|/)[A-Za-z][\w-]*+){2,30}", re.ASCII
)
_WORD_IN_LIST = re.compile(r"(?!and |or )\b[A-Za-z][\w-]*", re.ASCII)
_NO_VALUES = FILLER | {"second", "third", "same", "other", "single", "both", "although", "following", "optional"}
_NO_VALUES |= {"more", "others", "etc", "similar", "friends"}  # these end a list, and are no item of it
_SORTS = "option|method|event|hook|status|state|level|field|parameter|argument|setting|key|attribute|property"
_PLACED_WORD = re.compile(
    rf"""(?:\b(?:[Tt]he|its|an?)[ ]|的\s?)(?P<labelled>[A-Za-z]{{3,}})
         (?=[ ](?:{_SORTS})\b|\s?(?:方法|属性|参数|选项|事件|字段))
       | \b(?:on|to|of|for|in)[ ](?:the|an?|each|every|your)[ ]([a-z]{{3,}})\b(?![ ](?:{_SORTS})\b)
       | \b([a-z]{{3,}})(?=['’]s\b|[ ](?:takes|accepts|emits|exposes|options|constructor|(?:sub)?command)\b)
       | (?:(?<=[a-z,A][ ])|(?<=[^\x00-\x7f])|(?<=[^\x00-\x7f][ ]))([A-Z][a-z]{{2,}})\b
       | (?:\b(?:{_SORTS}|severity|priority|mode|type)[ ](?:is[ ]|of[ ]|to[ ]|becomes[ ])?|[为是]\s?)([A-Za-z]{{3,}})\b
       | \b([A-Z]{{4,}}|true|false)\b | (?<=\|)[ *]*([A-Za-z][A-Za-z-]+)[ *]*(?=\|)""",
    re.VERBOSE | re.ASCII,
)


def read_prose(text: str, sentence: Sentence, mentions: Mentions, with_words: bool) -> None:
    first, at = len(mentions.found), sentence.start
    while match := _PIECES.search(text, at, sentence.end):
        at, group = match.end(), match.lastgroup
        if group == "token":
            if not (match[0].isalpha() and match[0][1:].islower()) or text[at : at + 1] in ("(", "="):
                at = _bare(text, match, sentence.end, mentions)
        elif group == "route":
            code.add_route(text, match.start(), match[0].rstrip(".:?*"), "bare", mentions)
        elif group == "imports":
            code.read_snippet(text, match.start(), at, "bare", mentions)
        elif group == "url":
            code.add_local_url(text, match.start(), at, "bare", mentions)
        elif group:
            _marked(text, *match.span(group), "quoted" if group == "quoted" else "ticked", mentions)
    code.give_methods(text, sentence, mentions, first)
    code.read_bare_commands(text, sentence, mentions, first)
    if with_words:
        _words(text, sentence, mentions, mentions.found[first:])
    _join_lists(text, sorted(mentions.found[first:], key=lambda each: each.start))


def _bare(text: str, match: re.Match[str], limit: int, mentions: Mentions) -> int:
    token, start, end = match[0], match.start(), match.end()
    if token[0] == token[-1] == "_" and not token.startswith("__"):  # emphasis
        token, start = token.strip("_"), start + 1
    call = _ARGUMENTS.match(text, end, limit) if _CHAIN.fullmatch(token) else None
    if call and call[0] not in ("(s)", "(es)"):
        code.read_snippet(text, start, call.end(), "bare", mentions)
        return call.end()
    is_file = _FILE.match(token) and ("/" in token or not token[0].isupper() or token.endswith(".md"))
    if text[end : end + 1] == "=" and _CHAIN.fullmatch(token):
        mentions.add("name", token, start, "bare")
    elif token.startswith("--") or is_file:
        _marked(text, start, start + len(token), "bare", mentions)
    elif text.endswith(("./", "/"), 0, start + 2 * token.startswith("./")):  # the rest of a path
        pass
    elif _CODE_SPELLING.search(token.replace("\\", "")) and not _NO_NAME.fullmatch(token):
        for part in re.finditer(r"[^/]+", token):  # `get_a/get_b` is two names
            if _CODE_SPELLING.search(part[0].replace("\\", "")):
                is_compound = re.fullmatch(r"(\w*(?:_|[a-z][A-Z])\w*)(?:-[a-z]+)+", part[0])  # "WebSocket-based"
                at, name = start + part.start(), is_compound[1] if is_compound else part[0]
                _marked(text, at, at + len(name), "bare", mentions)
    return end


def _marked(text: str, start: int, end: int, marking: Marking, mentions: Mentions) -> None:
    piece = text[start:end].strip()
    start = text.find(piece, start)
    if len(piece) > 2 and piece[0] == piece[-1] and piece[0] in "\"'" and piece[0] not in piece[1:-1]:
        piece, start, marking = piece[1:-1], start + 1, "quoted"
    end = start + len(piece)
    if not piece or ("(" not in piece and code.add_local_url(text, start, end, marking, mentions)):
        return
    if request := code.REQUEST.fullmatch(piece):
        code.add_route(text, start + request.start(1), request[1], marking, mentions)
    elif file := _FILE.match(piece):
        mentions.add("path", file[0], start, marking)
    elif _CHAIN.fullmatch(piece) and piece[0] != "$":
        if _NOT_OURS.search(piece) and "." in piece:
            return
        mentions.add("literal" if marking == "quoted" and piece.isalpha() else "name", piece, start, marking)
    elif variable := _SHELL_VARIABLE.fullmatch(piece):
        mentions.add("name", variable[1], start + variable.start(1), marking)
    elif piece[0] in ".@#" and _CHAIN.fullmatch(piece, 1) and marking == "ticked":
        mentions.add("name", piece[1:], start + 1, marking)
    elif piece.startswith("--") or code.is_command(piece):
        code.read_command(text, start, end, marking, mentions)
    elif re.search(r"[(={]|: |import ", piece):
        code.read_snippet(text, start, end, marking, mentions)
    elif _TOKEN.fullmatch(piece) and not _NOT_OURS.search(piece):
        mentions.add("literal", piece, start, marking)


def _words(text: str, sentence: Sentence, mentions: Mentions, marked: list[Mention]) -> None:
    placed = _PLACED_WORD.finditer(text, sentence.start, sentence.end)
    spans = {each.span(each.lastindex or 0): each.lastgroup == "labelled" for each in placed}
    for listed in _LISTED_WORDS.finditer(text, sentence.start, sentence.end):
        for each in _WORD_IN_LIST.finditer(text, *listed.span()):
            spans.setdefault(each.span(), False)
    taken = {at for each in marked for at in range(each.start, each.end)}
    taken.update(each.method_start for each in marked if each.method)
    for (start, end), is_labelled in sorted(spans.items()):
        if start not in taken and end - 1 not in taken and text[start:end].lower() not in _NO_VALUES:
            mentions.add("word", text[start:end], start, "bare").is_labelled = is_labelled
            taken.update(range(start, end))


def _join_lists(text: str, found: list[Mention]) -> None:
    for before, after in pairwise(found):
        if _LIST_GAP.fullmatch(text, before.end, after.start) and len(before.peers) < _LONGEST_LIST:
            before.peers = after.peers = before.peers if before.peers and before.peers[-1] is before else [before]
            after.peers.append(after)
