"""R7: a model id holds only as a whole token. `acme-4` is not found in `acme-4-mini`."""

import re
from collections.abc import Iterator
from functools import cache, partial

from rapidfuzz.distance import Prefix

from agentgate.codeindex import line_at
from agentgate.codeindex.languages import current_paths, is_prose
from agentgate.rules.certainty import is_plain
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.similarity import only
from agentgate.rules.wording import intent_at
from agentgate.sources.library import Library
from agentgate.text.words import occurrences

_FAMILIES = "claude|gpt|gemini|gemma|llama|mistral|mixtral|codestral|deepseek|qwen|grok|text-embedding|command-r|o[134]"
_MODEL_ID = re.compile(
    rf"(?<![A-Za-z0-9_-])(?=[\w.-]*(?:\d|-latest|-chat))({_FAMILIES})(?:\d(?:\.\d)?)?(?:-[a-z0-9]++(?:\.\d[a-z0-9]*+)?)++"
    r"(?![A-Za-z0-9_]|-[*<{.]|\.[a-z]{2,4}\b|/)"
)
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*)|^\s*\*")


def model_ids(case: Case) -> Iterator[Ruling]:
    library = case.library
    known_ids = cache(partial(_known, library))
    for match in _MODEL_ID.finditer(case.text):
        known, sentence = known_ids(match[1]), case.outline.sentence_at(match.start())
        ruling = partial(Ruling, start=match.start(), end=match.end(), category="R7")
        if match[0] in known:
            yield ruling(verdict="PASS", reason="model_id_found", evidence=(library.evidence(*known[match[0]]),))
        elif intent_at(case.outline, *match.span()) != "asserted":
            continue
        elif known and sentence.block.kind != "code" and is_plain(case.outline, match.start()):
            nearest = sorted(known, key=lambda each: -Prefix.similarity(each, match[0]))[:3]
            stem = re.sub(r"-\d{8}$", "", match[0])  # with its variant or its date, it is the same model
            yield ruling(
                verdict="FAIL",
                reason="model_id_absent",
                evidence=tuple(library.evidence(*known[each]) for each in nearest),
                actual=only(known) or only(each for each in known if each.startswith(f"{stem}-")),
                why=f"No source has this id as a whole token. The nearest: {', '.join(nearest)}.",
            )
        else:
            why, next_step = "No code or setting has it.", "Look the id up in the vendor's list of models."
            yield ruling(verdict="OPEN", reason="model_id_unknown", why=why, next_step=next_step)


def _known(library: Library, family: str) -> dict[str, tuple[str, int]]:
    """The family's ids in code and settings, with their places. Prose counts only where there is nothing else."""
    paths = library.derived(current_paths)
    code = [path for path in paths if not is_prose(library, path) and not path.endswith(("METADATA", "PKG-INFO"))]
    known: dict[str, tuple[str, int]] = {}
    for path, text in library.texts(code or paths):
        for at in occurrences(text, family):
            is_comment = code and _COMMENT.search(text[max(0, at - 200) : at].rpartition("\n")[2])
            if (match := _MODEL_ID.match(text, at)) and match[0] not in known and not is_comment:
                known[match[0]] = (path, line_at(text, at))
    return known
