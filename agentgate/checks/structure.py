"""Layer 1: whether the draft has the shape that was asked for."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, Unpack, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from agentgate.checks.contract import STRUCTURE, BuiltIn, Check, Options, Patterns, compiled, made, texts
from agentgate.checks.data import Syntax, Unparsed, parsed
from agentgate.checks.subject import Subject
from agentgate.core.errors import UsageError
from agentgate.core.records import Problem

_PLACEHOLDER = r"""(?x) \{\{[^{}\n]{1,80}\}\} | \{%[^{}\n]{1,80}%\} | \$?\{[A-Za-z_][\w.]{2,40}\}
    | \b(?:TODO|TBD|TBC|FIXME|XXX+|(?i:lorem\ ipsum))\b | <<[\w ]{1,60}>> | <[A-Z][A-Z_ ]{3,60}>
    | [\[<](?i:(?:insert|enter|your|placeholder|fill\ in)\b[^\[\]<>\n]{0,80}
         | (?:[a-z']{1,20}[ _]){0,2}(?:name|date|amount|address|company|title|number|here))[\]>](?![(\[:])"""
_SWALLOWING = r"(?i)<!--|<(script|style|textarea|pre)(?=[\s>]|$)"
_FENCE = r" {0,3}(?:```|~~~)"
_IMAGE = r"(?i)!\[\s{0,20}\](?:\([^()\n]{0,500}\)|[(\[])|<img\b[^<>]{0,2000}>"


def parses(syntax: Syntax, **options: Unpack[Options]) -> Check:
    """The whole draft is JSON, YAML or XML."""
    _check_syntax(syntax, get_args(Syntax))

    def run(draft: Subject) -> Problem | None:
        try:
            parsed(draft.text, syntax)
        except Unparsed as error:
            return _unparsed(error, syntax)
        return None

    return made(BuiltIn, run, "parses", STRUCTURE, options)


def fits(schema: type[BaseModel] | Mapping[str, Any], *, syntax: Syntax = "json", **options: Unpack[Options]) -> Check:
    """The draft, as JSON or YAML, fits a pydantic model or a JSON Schema."""
    _check_syntax(syntax, ("json", "yaml"))
    if not isinstance(schema, Mapping) and not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        raise UsageError(f"`fits` takes a pydantic model class or a JSON Schema, not {type(schema).__name__}.")
    validator = _validator(schema) if isinstance(schema, Mapping) else None

    def misfits(as_json: bytes) -> Iterator[tuple[Iterable[object], str]]:
        if validator is not None:
            yield from ((each.absolute_path, each.message) for each in validator.iter_errors(json.loads(as_json)))
        elif isinstance(schema, type):
            try:
                schema.model_validate_json(as_json)
            except ValidationError as error:
                yield from ((each["loc"], each["msg"]) for each in error.errors())

    def run(draft: Subject) -> list[Problem] | list[str]:
        try:
            value = parsed(draft.text, syntax)
        except Unparsed as error:
            return [_unparsed(error, syntax)]
        return [f"{'.'.join(map(str, path)) or 'The document'}: {why}" for path, why in misfits(to_json(value))]

    return made(BuiltIn, run, "fits", STRUCTURE, options)


def _check_syntax(syntax: str, known: tuple[str, ...]) -> None:
    if syntax not in known:
        raise UsageError(f"The syntax is one of {', '.join(known)}, not {syntax!r}.")


def _unparsed(error: Unparsed, syntax: str) -> Problem:
    return Problem(message=f"The draft is not valid {syntax.upper()}: {error}.", line=error.line, column=error.column)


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
    wanted = texts(titles, "the sections' titles")

    def run(draft: Subject) -> Iterator[str]:
        for title in wanted:
            blocks = draft._blocks_under(title)
            if blocks is None:
                yield f'The section "{title}" is missing. Add it under a heading of that name.'
            elif all(block.kind == "heading" or draft.text.startswith("<!--", block.start) for block in blocks):
                yield f'The section "{title}" is empty.'

    return made(BuiltIn, run, "required_sections", STRUCTURE, options)


def no_placeholders(patterns: Patterns | None = None, **options: Unpack[Options]) -> Check:
    """Outside code, nothing like `{{name}}`, `[Insert date]` or `TBD` is left. `patterns` add your own kinds."""
    kinds = (re.compile(_PLACEHOLDER), *(compiled(patterns) if patterns else ()))

    def run(draft: Subject) -> Iterator[Problem]:
        for match in (match for kind in kinds for match in kind.finditer(draft.prose)):
            is_a_tag = re.fullmatch(r"<(?:[a-z]+)>", match[0]) and f"</{match[0][1:]}" in draft.text
            if not is_a_tag and draft.text[match.start() - 1 : match.start()] not in ("]", "/"):
                yield draft.problem("A placeholder is left. Fill it in or remove it.", match[0], at=match.start())

    return made(BuiltIn, run, "no_placeholders", STRUCTURE, options)


def closed_markup(**options: Unpack[Options]) -> Check:
    """The draft does not end inside a code fence or an HTML comment, which would swallow the footer. On by default."""

    def run(draft: Subject) -> Iterator[Problem]:
        for at, opening in filter(None, (_open_fence(draft), _open_html(draft))):
            yield draft.problem(f"This {opening} is never closed, so it would swallow the footer.", opening, at=at)

    return made(BuiltIn, run, "closed_markup", STRUCTURE, options)


def _open_fence(draft: Subject) -> tuple[int, str] | None:
    text, blocks = draft.text, draft._outline.blocks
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


def _open_html(draft: Subject) -> tuple[int, str] | None:
    """Only HTML blocks count: in a paragraph, a mark without its partner is shown as text."""
    opened: tuple[int, str] | None = None
    closing = ""
    for block in draft._outline.blocks if "<" in draft.text else ():
        at = block.start
        while block.kind == "raw" or (opened and "</" in closing and block.kind != "code"):
            mark = re.compile(closing if opened else _SWALLOWING).search(draft.text, at, block.end)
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

    def run(draft: Subject) -> Iterator[Problem]:
        for image in re.finditer(_IMAGE, draft.prose):
            if image[0][0] == "!" or not re.search(r"(?i)\salt\s*=", image[0]):
                yield draft.problem("This image has no alt text.", image[0], at=image.start())
        for above, below in pairwise(block for block in draft._outline.blocks if block.kind == "heading"):
            if below.level > above.level + 1:
                message = f"This heading skips from level {above.level} to level {below.level}."
                yield draft.problem(message, draft.text[below.start : below.end], at=below.start)

    return made(BuiltIn, run, "accessible", STRUCTURE, options)
