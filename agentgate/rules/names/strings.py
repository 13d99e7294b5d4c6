"""R6: event names, ids and keys, which live in the code as strings and are exact to the separator."""

import re
from collections.abc import Iterator

from agentgate.codeindex import Occurrence, SymbolTable, WordIndex, memoized
from agentgate.codeindex.languages import language_of
from agentgate.rules.lookup import Answer, Lookup
from agentgate.rules.similarity import Similarity, folded, is_respelling, nearest, parts, replacement

_LISTENS = re.compile(
    r"""(?:\b(?:on|once|off|on_event|(?:add|remove)(?:Event)?Listener|\w*(?i:subscribe|consume|listen|handle)\w*)\(\s*\[?
          | [=!]==?\s* | \bcase\s+ )["'`]$""",
    re.VERBOSE,
)
_EMITS = re.compile(r"""(?:(?i:emit|fire|trigger|publish|dispatch|signal)\w*[(,][^()]*|\b[A-Z_]{3,} ?[=:] ?)["'`]$""")
_DEFINES_OPTION = re.compile(r"(?i:define|option|setting|add)\w*\(\s*.$")
_CONSUMER_FILE = re.compile(r"consumer|subscriber|listener", re.IGNORECASE)
_HEADER = re.compile(r"[A-Z][A-Za-z]*(?:-[A-Z][A-Za-z]*)+")
_SEPARATOR = re.compile(r"[.:/]")
_MOST_FILES = 60


@memoized
def look_up_string(table: SymbolTable, text: str) -> Lookup:
    """Found where the code emits or declares exactly this string."""
    index = table.index
    hits = []
    for hit in (hit for hit in index.find_all(text) if _is_whole(index, hit)):
        if not _is_consumed(index, hit):
            return Lookup("found", "declared", (hit,), category="R6")
        hits.append(hit)
    if "-" in text and text.replace("-", "/") in table.folders and not index.is_small:
        return Lookup("open", "not_declared", why="It may be a distribution, named after a module.", category="R6")
    return as_respelt(index, text, bool(hits)) or _from_template(index, text) or _undeclared(index, text, hits)


def look_up_event(table: SymbolTable, text: str) -> Lookup:
    """As `look_up_string`, but an ordinary word is a string in many places. It must be emitted, or declared by name."""
    result, index = look_up_string(table, text), table.index
    if result.reason != "declared" or not text.isalpha() or index.is_small:
        return result
    hits = (hit for hit in index.find_all(text) if hit.string == text)
    emitting = (hit for hit in hits if hit.path.endswith(".d.ts") or _EMITS.search(index.before(hit, 60)))
    if hit := next(emitting, None):
        return Lookup("found", "declared", (hit,), category="R6")
    return Lookup("open", "not_declared", why="The code has this string, but is not seen to emit it.", category="R6")


def prefixed_variable(table: SymbolTable, name: str) -> Lookup | None:
    """An environment variable that the code puts together from its prefix and the name of an option."""
    head, _, tail = name.partition("_")
    prefix = table.index.as_string(f"{head}_") if name.isupper() and tail else None
    if not prefix or "prefix" not in table.index.before(prefix, 30).lower():
        return None
    options = (hit for hit in table.index.find_all(tail.lower()) if hit.string == hit.text)
    option = next((hit for hit in options if _DEFINES_OPTION.search(table.index.before(hit))), None)
    return option and Lookup("found", "declared_by_template", (prefix, option), category="R6")


@memoized
def as_respelt(index: WordIndex, text: str, is_consumed: bool) -> Lookup | None:
    respelt = _respellings(index, text)
    for other, hit in respelt.items():
        if other.lower() == text.lower() and any(map(_HEADER.fullmatch, (text, other))):  # HTTP headers have no case
            return Lookup("found", "declared", (hit,), category="R6")
    if not respelt or not (is_consumed or index.is_small or next(index.find_all(text), None) is None):
        return None
    actual = next(iter(respelt)) if len(respelt) == 1 else None
    why = f"The code spells it {' or '.join(respelt)}."
    # `a_b` and `a-b` are often one thing, as a setting and its flag are. Dots and colons mark the name of an event.
    is_event = actual and _SEPARATOR.search(actual) and is_respelling(text, actual)
    is_exact = bool(is_event) and not index.outside_code(text)
    return Lookup("wrong", "wrong_spelling", tuple(respelt.values()), actual, why, "R6", is_exact=is_exact)


def _undeclared(index: WordIndex, text: str, hits: list[Occurrence]) -> Lookup:
    family = _family(index, text)
    grade, names = nearest(text, family)
    places = tuple(family[name] for name in names[:3])
    if hits:
        why = "The code listens for it or compares with it, but nothing here emits or declares it."
        answer: Answer = "suspect" if grade >= Similarity.RESIZED else "open"
        return Lookup(answer, "only_consumed", (hits[0], *places), None, why, "R6")
    actual = replacement(grade, names)
    if seen := index.outside_code(text):
        why = f"{text} is neither emitted nor declared: it stands only in a comment, a test or a longer name."
        return Lookup("absent", "only_outside_code", (*places, seen), actual, why, "R6")
    is_likely = grade >= Similarity.RESIZED or (len(family) > 1 and _SEPARATOR.search(text))
    is_likely = is_likely and "/" not in text and not _HEADER.fullmatch(text)  # a package, a media type or a key
    why = f"The code neither emits nor declares {text}."
    return Lookup("suspect" if is_likely else "absent", "not_declared", places, actual, why, "R6")


@memoized
def is_only_consumed(table: SymbolTable, name: str) -> bool:
    """Whether a name stands in the code only as the string that something listens for."""
    hits = (hit for hit in table.index.find_all(name) if hit.zone in ("code", "string"))
    return all(hit.string == name and _is_consumed(table.index, hit) for hit in hits)


def _is_whole(index: WordIndex, hit: Occurrence) -> bool:
    if hit.zone == "code" and (language := language_of(hit.path)) and language.is_data:  # unquoted, as YAML allows
        around = index.library.read(hit.path)[max(0, hit.start - 1) : hit.start + len(hit.text) + 1]
        return not around.replace(hit.text, "").strip(" \t\r\n:,=[]{}")
    return hit.string.strip(":") == hit.text


def _is_consumed(index: WordIndex, hit: Occurrence) -> bool:
    before = index.before(hit)
    if _CONSUMER_FILE.search(hit.path):
        return not re.search(r"(?i:emit|publish|send|dispatch|produce)\w*\([^()]*$|\w\s*[=:] ?[\"']$", before)
    return _LISTENS.search(before) is not None and not hit.path.endswith(".d.ts")  # there, `on("x")` declares it


def _files_with_words(index: WordIndex, text: str) -> list[str]:
    """The files that hold each word of `text`, in any case and inside any name."""
    pieces = (word for word in parts(text)[:6] if len(word) > 2)
    files = [index.files_containing(each) for each in pieces if len(index.words_containing(each)) < 500]
    return sorted(set.intersection(*files) if files else index.paths["code"])[: _MOST_FILES * 5]


def _strings(index: WordIndex, pattern: str, paths: list[str]) -> Iterator[Occurrence]:
    hits = index.matches_in_any_case(pattern, paths)
    return (hit for hit in hits if _is_whole(index, hit) and not _is_consumed(index, hit))


def _loosely(text: str) -> str:
    return "[-_.:/]?".join(map(re.escape, parts(text)))


def _respellings(index: WordIndex, text: str) -> dict[str, Occurrence]:
    if len(parts(text)) < 2 or not (text[0].isalnum() and text[-1].isalnum()):
        return {}
    found = _strings(index, rf"{_loosely(text)}(?![\w-])", _files_with_words(index, text))
    spellings = {hit.text: hit for hit in reversed(list(found)) if hit.text != text and not hit.text.isalpha()}
    is_dotted = _SEPARATOR.search(text)  # a module, a logger or a field of a record may well have a flat namesake
    alike = (each for each in spellings if each.isupper() == text.isupper())
    return {each: spellings[each] for each in alike if not is_dotted or _SEPARATOR.search(each)}


def _head(text: str) -> str:
    """All but the last part: `order.item.` of `order.item.added`, or else `order-` of `order-added`."""
    cuts = list(_SEPARATOR.finditer(text)) or list(re.finditer("[-_]", text))
    return text[: cuts[-1].end()] if cuts else ""


def _from_template(index: WordIndex, text: str) -> Lookup | None:
    """A name that the code completes at run time, as in f"order.{state}"."""
    head = _head(text)
    if len(folded(head)) < 4 or not _SEPARATOR.search(head):
        return None
    pattern = rf"""{_loosely(head)}[-_.:/](?=\$?\{{|%[sv]|["'] ?\+)"""
    hits = index.matches_in_any_case(pattern, _files_with_words(index, head))
    templates = {hit.text: hit for hit in hits if hit.zone == "string" and hit.string.startswith(hit.text)}
    tail = text[len(head) :]
    if not templates or _SEPARATOR.findall(head)[-1:] != _SEPARATOR.findall(next(iter(templates)))[-1:]:
        return None
    if head not in templates:
        actual = next(iter(templates)) + tail if len(templates) == 1 else None
        why = f"The code's names begin {' or '.join(templates)}"
        return Lookup("wrong", "wrong_spelling", tuple(templates.values()), actual, why, "R6")
    if ending := index.as_string(tail):
        return Lookup("found", "declared_by_template", (templates[head], ending), category="R6")
    return Lookup("open", "built_at_run_time", why="The code builds such names at run time.", category="R6")


def _family(index: WordIndex, text: str) -> dict[str, Occurrence]:
    """The declared strings that begin as `text` does."""
    head = _head(text)
    if len(head) < 3:
        return {}
    paths = [path for path in index.files_with(head.rstrip("_")) if head in index.library.read(path)][:_MOST_FILES]
    found = _strings(index, rf"{re.escape(head.lower())}[\w.:-]*\w", paths)
    return {hit.text: hit for hit in found if hit.text != text}
