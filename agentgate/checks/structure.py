"""Checks of a draft's shape: its syntax, markup, sections and fields."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, Unpack, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from agentgate.checks import base
from agentgate.checks.base import Check, CheckContext, Options, Patterns, as_strings, label, make_check, when_whole
from agentgate.core.errors import UsageError
from agentgate.core.records import Problem
from agentgate.formats.data import Syntax, Unparsed, parsed
from agentgate.text.words import one_line, stems

_PLACEHOLDER = r"""(?x) \{\{[^{}\n]{1,80}\}\} | \{%[^{}\n]{1,80}%\} | (?<![\w^}])\$?\{[A-Za-z_][\w.]{2,40}\}
    | \b(?:TODO|TBD|TBC|FIXME|XXX+|(?i:lorem\ ipsum))\b | <<[\w ]{1,60}>> | <[A-Z][A-Z_ ]{3,60}>
    | [\[<](?i:(?:(?:insert|enter|your)[ _]|placeholder|fill\ in)[^\[\]<>\n]{0,80}
         | (?:[a-z']{1,20}[ _]){0,2}(?:name|date|amount|address|company|title|number|here))[\]>](?![(\[:])"""
_HIDDEN_DIV = r"div(?=[^<>]{0,300}(?:\shidden[\s=>]|display: ?none))"
_OPENS_RAW_HTML = rf"(?i)<!--|<(script|style|textarea|pre|details|template|{_HIDDEN_DIV})(?=[\s>]|$)"
_FENCE = r" {0,3}(?:```|~~~)"
_IMAGE = r"(?i)!\[\s{0,20}\](?:\([^()\n]{0,500}\)|[(\[])|<img\b[^<>]{0,2000}>"
_LINE = r"(?m)^[ \t>*+-]{0,12}([^:：|\n]{1,80})[:：](.*)$"
_NO_VALUE = frozenset({"", "tbd", "tbc", "todo", "null"})
_LEADING_ID = r"[*_\[(]*([A-Z]{1,6}[- ]?\d+(?:\.\d+)*|(?:Objective|Goal|Requirement|Risk) \d+(?:\.\d+)*)\b"
_SHARE_OF_WORDS = 2 / 3

Members = Callable[[base.Subject], Iterable[str]]


def parses(syntax: Syntax, **options: Unpack[Options]) -> Check:
    """The whole draft is JSON, YAML or XML."""
    _check_syntax(syntax, get_args(Syntax))
    return make_check(when_whole(_on_parsed(syntax, lambda value: [])), "parses", base.STRUCTURE, options)


def fits(schema: type[BaseModel] | Mapping[str, Any], *, syntax: Syntax = "json", **options: Unpack[Options]) -> Check:
    """The draft, as JSON or YAML, fits a pydantic model or a JSON Schema."""
    _check_syntax(syntax, ("json", "yaml"))
    if not isinstance(schema, Mapping) and not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        raise UsageError(f"`fits` takes a pydantic model class or a JSON Schema, not {type(schema).__name__}.")
    validator = _validator(schema) if isinstance(schema, Mapping) else None

    def mismatches(value: Any) -> list[str]:
        errors: list[tuple[Iterable[object], str]] = []
        if validator is not None:
            errors = [(each.absolute_path, each.message) for each in validator.iter_errors(json.loads(to_json(value)))]
        elif isinstance(schema, type):
            try:
                schema.model_validate_json(to_json(value))
            except ValidationError as error:
                errors = [(each["loc"], each["msg"]) for each in error.errors()]
        return [f"{'.'.join(map(str, path)) or 'The document'}: {why}" for path, why in errors]

    return make_check(when_whole(_on_parsed(syntax, mismatches)), "fits", base.STRUCTURE, options)


def _check_syntax(syntax: str, known: tuple[str, ...]) -> None:
    if syntax not in known:
        raise UsageError(f"The syntax is one of {', '.join(known)}, not {syntax!r}.")


def _on_parsed(syntax: Syntax, test: Callable[[Any], list[str]]) -> Callable[[CheckContext], Problem | list[str]]:
    def run(draft: CheckContext) -> Problem | list[str]:
        try:
            return test(parsed(draft.text, syntax))
        except Unparsed as error:
            message = f"The draft is not valid {syntax.upper()}: {error}."
            return Problem(message=message, line=error.line, column=error.column)

    return run


def _validator(schema: Mapping[str, Any]) -> Any:
    try:
        import jsonschema  # type: ignore[import-untyped]
        from referencing import Registry
    except ImportError as error:
        raise UsageError("A JSON Schema needs the extra agentgate-verify[schema]. Install it.") from error
    kind = jsonschema.validators.validator_for(schema)
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise UsageError(f"That is not a valid JSON Schema: {error.message}.") from error
    # With a registry of its own, the validator downloads no `$ref`.
    return kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)


def required_sections(titles: str | Iterable[str], **options: Unpack[Options]) -> Check:
    """Each title is a heading, with something under it."""
    wanted = as_strings(titles, "the sections' titles")

    def run(draft: CheckContext) -> Iterator[str]:
        for title in wanted:
            blocks = base.blocks_under(draft.outline, title)
            if blocks is None:
                yield f'The section "{title}" is missing. Add it under a heading of that name.'
            elif all(block.kind == "heading" or draft.text.startswith("<!--", block.start) for block in blocks):
                yield f'The section "{title}" is empty.'

    return make_check(when_whole(run), "required_sections", base.STRUCTURE, options)


def no_placeholders(patterns: Patterns | None = None, **options: Unpack[Options]) -> Check:
    """Outside code, nothing like `{{name}}`, `[Insert date]` or `TBD` is left. `patterns` add your own kinds."""
    kinds = (re.compile(_PLACEHOLDER), *(base.as_patterns(patterns) if patterns else ()))

    def run(draft: CheckContext) -> Iterator[Problem]:
        for match in (match for kind in kinds for match in kind.finditer(draft.prose)):
            is_a_tag = re.fullmatch(r"<(?:[a-z]+)>", match[0]) and f"</{match[0][1:]}" in draft.text
            is_a_link = f"\n{match[0]}: " in draft.text
            if not (is_a_tag or is_a_link) and draft.text[match.start() - 1 : match.start()] not in ("]", "/"):
                yield draft.problem("A placeholder is left. Fill it in or remove it.", match[0], at=match.start())

    return make_check(run, "no_placeholders", base.STRUCTURE, options)


def closed_markup(**options: Unpack[Options]) -> Check:
    """The draft does not end inside a code fence, a comment or HTML that would hide the footer. On by default."""

    def run(draft: CheckContext) -> Iterator[Problem]:
        for at, opening in filter(None, (_open_fence(draft), _open_html(draft))):
            yield draft.problem(f"This {opening} is never closed, so it would swallow the footer.", opening, at=at)

    return make_check(run, "closed_markup", base.STRUCTURE, options)


def _open_fence(draft: CheckContext) -> tuple[int, str] | None:
    text, blocks = draft.text, draft.outline.blocks
    if not blocks or blocks[-1].kind != "code" or text[blocks[-1].end :].strip():
        return None
    before = text[: blocks[-1].start].removesuffix("\n").removesuffix("\r")
    line = max(before.rfind("\n"), before.rfind("\r"), before.startswith("\ufeff") - 1) + 1
    closes_another = len(blocks) > 1 and blocks[-2].kind == "code" and blocks[-2].end == line
    is_indented_code = closes_another and text.startswith(("    ", "\t"), blocks[-1].start)
    title = before[max(0, line - 200) : line].splitlines()[-1:]
    if title and not before[line:].strip("~ ") and 0 < len(title[0].strip("\ufeff ")) <= len(before[line:]):
        return None  # a heading of reStructuredText
    fence = re.match(_FENCE, before[line:])
    return (line + fence.end() - 3, fence[0].strip()) if fence and not is_indented_code else None


def _open_html(draft: CheckContext) -> tuple[int, str] | None:
    """Only HTML blocks count: in a paragraph, a mark without its partner is shown as text."""
    opened: tuple[int, str] | None = None
    closing = ""
    for block in draft.outline.blocks if "<" in draft.text else ():
        at = block.start
        while block.kind == "raw" or (opened and "</" in closing and block.kind != "code"):
            mark = re.compile(closing if opened else _OPENS_RAW_HTML).search(draft.text, at, block.end)
            if mark is None:
                break
            if opened:
                opened, at = None, mark.end()
            else:
                opened, at = (mark.start(), mark[0]), mark.start() + 2
                closing = f"(?i)</{mark[1]}" if mark[1] else "--!?>"
    return opened


def accessible(**options: Unpack[Options]) -> Check:
    """Each image has alt text, and no heading skips a level."""

    def run(draft: CheckContext) -> Iterator[Problem]:
        for image in re.finditer(_IMAGE, draft.prose):
            if image[0][0] == "!" or not re.search(r"(?i)\salt\s*=", image[0]):
                yield draft.problem("This image has no alt text.", image[0], at=image.start())
        for above, below in pairwise(block for block in draft.outline.blocks if block.kind == "heading"):
            if below.level > above.level + 1:
                message = f"This heading skips from level {above.level} to level {below.level}."
                yield draft.problem(message, draft.text[below.start : below.end], at=below.start)

    return make_check(run, "accessible", base.STRUCTURE, options)


def required_fields(names: str | Iterable[str], **options: Unpack[Options]) -> Check:
    """Each field has a value: a `Name: value` line, a table's row, or a path such as `items.sku` in JSON or YAML."""
    wanted = as_strings(names, "the fields' names")

    def run(draft: CheckContext) -> Iterator[Problem]:
        for name in wanted:
            values = _values(draft, name)
            if not values:
                yield draft.problem(f'The field "{name}" is missing.')
            for at, value in values:
                if value.strip(" -–—_.?…[]").casefold() in _NO_VALUE:
                    yield draft.problem(f'The field "{name}" has no value.', at=at)

    return make_check(when_whole(run), "required_fields", base.DETERMINISTIC, options)


def ids(
    pattern: str | re.Pattern[str], *, prefix: str | None = None, field: str | None = None, **options: Unpack[Options]
) -> Check:
    """Each word that starts with `prefix`, or each value of `field`, matches `pattern` in full."""
    [form] = base.as_patterns(pattern)
    if bool(prefix) == bool(field):
        raise UsageError('Say which words are ids: give either `prefix`, such as "INV-", or `field`.')
    word = rf"(?<![\w-]){re.escape(prefix or '')}\w+(?:[-./]\w+)*"

    def run(draft: CheckContext) -> Iterator[Problem]:
        found = _values(draft, field) if field else [(each.start(), each[0]) for each in re.finditer(word, draft.text)]
        if field and not found:
            yield draft.problem(f'The field "{field}" is missing.')
        for at, value in found:
            if not form.fullmatch(value):
                yield draft.problem(f'"{value}" does not have the form {form.pattern}.', value, at=at)

    return make_check(run, "ids", base.DETERMINISTIC, options)


def _values(draft: CheckContext, name: str) -> list[tuple[int | None, str]]:
    """Every value that the draft gives a field, with its offset where that is known."""
    text, wanted = draft.text, label(name)
    is_json = text.lstrip("\ufeff \t\r\n").startswith(("{", "[")) and draft.data is not None
    if is_json or ("." in name and draft.data is not None):
        found = list(_at_path(draft.data, name.split(".")))
        if is_json or any(found):
            return [(None, value) for value in found]
    values: list[tuple[int | None, str]] = [
        (line.end() - len(line[2].lstrip("*_` \t")), line[2].strip("*_`\"' \t\r"))
        for line in re.finditer(_LINE, text)
        if label(line[1]) == wanted and draft.outline.sentence_at(line.start(1)).block.kind != "code"
    ]
    for block in draft.outline.blocks:
        row = draft.cells(block) if block.kind in ("row", "header_row") else []
        if len(row) == 2 and label(row[0][1]) == wanted:
            values.append((row[1][0], row[1][1].strip("*_`")))
    if any(not value for _, value in values) and isinstance(draft.data, dict) and name in draft.data:
        return [(None, value) for value in _at_path(draft.data, [name])]  # in YAML, a value may stand below its key
    return values


def _at_path(value: Any, path: list[str]) -> Iterator[str]:
    """A list stands for each of its members. What is absent is an empty value."""
    if isinstance(value, list) and value:
        for member in value:
            yield from _at_path(member, path)
    elif not path:
        yield "" if value in (None, [], {}) else str(value)
    elif isinstance(value, dict):
        yield from _at_path(value.get(path[0]), path[1:])
    else:
        yield ""


def covers(members: str | Members, *, by: str | Iterable[str] | Members, **options: Unpack[Options]) -> Check:
    """Each member of one set is covered by another, as objectives are by assessments.

    Given titles, each list item of the section `members` must come up in each section of `by`: by the id that opens
    it (`LO1`), or else by most of its words. Either side can instead be a function that gives a draft's members.
    """
    members = members if callable(members) else as_strings([members], "the members' section")[0]
    titles = () if callable(by) else as_strings(by, "the covering sections' titles")

    def run(draft: CheckContext) -> Iterator[Problem]:
        listed = [(None, str(each)) for each in members(draft)] if callable(members) else _items(draft, members)
        if not listed and not callable(members):
            yield draft.problem(f'There is no section "{members}" with a list of items.')
        if callable(by):
            covered = set(map(str, by(draft)))
            for at, member in listed:
                if member not in covered and _id_of(member) not in covered:
                    yield draft.problem(f'Nothing covers "{one_line(member, 80)}".', member, at=at)
        for title in titles:
            passages = [draft.text[block.start : block.end] for block in base.blocks_under(draft.outline, title) or ()]
            whole, wordings = "\n".join(passages), [stems(each) for each in passages]
            for at, member in listed:
                if not _is_covered(member, whole, wordings):
                    named = _id_of(member) or f'"{one_line(member, 80)}"'
                    yield draft.problem(f'Nothing in the section "{title}" covers {named}.', member, at=at)

    kind = Check if callable(members) or callable(by) else base.BuiltIn
    return make_check(when_whole(run), "covers", base.CROSS_VALIDATION, options, kind)


def _items(draft: CheckContext, title: str) -> list[tuple[int | None, str]]:
    blocks = [block for block in base.blocks_under(draft.outline, title) or () if block.kind in ("item", "row")]
    top = min((block.level for block in blocks), default=0)
    return [(block.start, draft.text[block.start : block.end]) for block in blocks if block.level == top]


def _id_of(member: str) -> str | None:
    match = re.match(_LEADING_ID, member.lstrip("| "))
    return match[1] if match else None


def _is_covered(member: str, section: str, wordings: list[set[str]]) -> bool:
    if name := _id_of(member):
        return re.search(rf"(?i)(?<![a-z0-9]){re.escape(name)}(?![a-z]|\.?\d)", section) is not None
    own = stems(member)
    return any(len(own & each) >= _SHARE_OF_WORDS * len(own) for each in wordings)
