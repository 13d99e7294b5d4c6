"""R7: a model id holds only as a whole token. `acme-4` is not found in `acme-4-mini`."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from operator import eq

from agentgate.extract.stance import stance_at
from agentgate.rules.facts.reading import cues, current_paths, has_unread_code, is_prose, only
from agentgate.rules.rule import Case, Ruling
from agentgate.sources.library import Library
from agentgate.text.words import occurrences

_FAMILIES = (
    "claude gpt gemini gemma llama mistral mixtral codestral deepseek qwen grok text-embedding command-r o1 o3 o4"
)
_MODEL_ID = re.compile(
    rf"(?<![A-Za-z0-9_-])({'|'.join(_FAMILIES.split())})(?:\d(?:\.\d)?)?(?:-[a-z0-9]++(?:\.\d[a-z0-9]*+)?)++"
    r"(?![A-Za-z0-9_]|-[*<{.]|\.[a-z]{2,4}\b|/)"
)
_READMES = ("METADATA", "PKG-INFO")
_VARIANT = re.compile(r"\d|-latest$|-chat$")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*)|^\s*\*")
_NOT_IN_USE = re.compile(
    cues(
        r"(?:upgrad|migrat|switch|mov|evaluat|consider|compar)\w+, try, instead, such as, e\.g, like, will",
        "升级 切换 例如",
    ),
    re.IGNORECASE,
)

_Places = dict[str, tuple[str, int]]


def model_ids(case: Case) -> Iterator[Ruling]:
    if not any(family in case.text for family in _FAMILIES.split()):
        return
    by_family: dict[str, _Places] = {}
    for match in _MODEL_ID.finditer(case.text):
        if not _VARIANT.search(match[0]):
            continue
        if match[1] not in by_family:
            by_family[match[1]] = _known(case.library, match[1])
        known = by_family[match[1]]
        ruling = partial(Ruling, start=match.start(), end=match.end(), category="R7")
        if match[0] in known:
            yield ruling(verdict="PASS", reason="model_id_found", evidence=(case.library.evidence(*known[match[0]]),))
        elif stance_at(case.outline, *match.span()) != "asserted":
            continue
        elif _is_absent(case.library, match[0], known) and not _NOT_IN_USE.search(_lead(case, match.start())):
            nearest = _nearest(match[0], list(known))
            yield ruling(
                verdict="FAIL",
                reason="model_id_absent",
                evidence=tuple(case.library.evidence(*known[each]) for each in nearest[:3]),
                actual=only(known) or only(each for each in known if _is_a_longer_form(each, match[0])),
                why=f"No source has this id as a whole token. The nearest: {', '.join(nearest[:3])}.",
            )
        else:
            yield ruling(
                verdict="OPEN",
                reason="model_id_unknown",
                tried="Searched code and settings for the id as a whole token.",
                why="No source has it.",
                next_step="Look the id up in the vendor's list of models.",
            )


def _is_absent(library: Library, claimed: str, known: _Places) -> bool:
    """Prose need not list every model, so it shows only that an id was cut short."""
    if library.derived(_code_paths):
        return bool(known) and not has_unread_code(library)
    return any(each.startswith(claimed) for each in known)


def _code_paths(library: Library) -> list[str]:
    paths = library.derived(current_paths)
    return [path for path in paths if not is_prose(library, path) and not path.endswith(_READMES)]


def _lead(case: Case, start: int) -> str:
    return case.text[max(case.outline.sentence_at(start).start, start - 80) : start]


def _known(library: Library, family: str) -> _Places:
    """The family's ids in code and settings. Prose counts only where there is nothing else."""
    code = library.derived(_code_paths)
    known: _Places = {}
    for path, text in library.texts(code or library.derived(current_paths)):
        for at in occurrences(text, family):
            match = _MODEL_ID.match(text, at)
            if match and match[0] not in known and _VARIANT.search(match[0]):
                lead = text[max(0, at - 200) : at].rpartition("\n")[2]
                if not code or not _COMMENT.search(lead):
                    known[match[0]] = (path, text.count("\n", 0, at) + 1)
    return known


def _is_a_longer_form(known: str, claimed: str) -> bool:
    """The same model with its variant or snapshot date. Another generation of it would be a guess."""
    return known.startswith(re.sub(r"-\d{8}$", "", claimed) + "-")


def _nearest(claimed: str, known: Sequence[str]) -> list[str]:
    """Those that share the most leading parts with it."""
    parts = re.split("[-.]", claimed)
    shared = {each: sum(takewhile(bool, map(eq, re.split("[-.]", each), parts))) for each in known}
    return [each for each in known if shared[each] == max(shared.values())]
