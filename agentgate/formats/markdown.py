"""Writes text as Markdown that reads as the text did."""

import re

# Only what would be taken for markup is escaped, so that `max_age`, `a < 5` and `[1]` can still be searched for.
_MARKUP = re.compile(
    r"""(?P<address> <?https?://[^\s<>`]+>? | <[\w.+-]{1,64}@[\w.-]+> )
      | (?P<html> <(?:[A-Za-z/!?](?:[^<>]{0,200}>)?|\Z) | &(?=\#?\w{1,32};) )
      | (?P<signs> \\(?![^\W_]|[ ]) | ` | (?<![ ])\*+ | \*+(?![ ]) | (?<!\w)_+(?![\s_]) | ~~+ | (?<=\])\( )""",
    re.VERBOSE,
)
_OPENS_A_BLOCK = re.compile(r"\A(\s*)(?=#{1,6}(?:\s|$)|>|[*+](?:\s|$)|[-=_][-=_ ]*[-=_]\s*$|=\s*$|\[[^\]]+\]:\s*\S+$)")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_SIGNED_NUMBER = re.compile(r"[-+−]?[0-9]+(?:, ?[0-9]+)*")


def escaped(text: str, *, starts_line: bool) -> str:
    text = _MARKUP.sub(_escape, text)
    return _OPENS_A_BLOCK.sub(r"\1\\", text) if starts_line else text


def _escape(found: re.Match[str]) -> str:
    if found["html"]:
        inside = escaped(found[0][1:].removesuffix(">"), starts_line=False)
        return ("&lt;" if found[0][0] == "<" else "&amp;") + inside + "&gt;" * found[0].endswith(">")
    return found["address"] or "".join(f"\\{sign}" for sign in found[0])


def superscript(text: str) -> str:
    """Kept apart from a figure before it: 10⁶ is not 106. Endings and signs, as in 1st and ®, need no mark."""
    core = text.strip()
    if _SIGNED_NUMBER.fullmatch(core):
        return text.translate(_RAISED)
    if (core.isalpha() and len(core) > 1) or not (core[:1].isalnum() or core[:1] in ("-", "−")):
        return text
    return text.replace(core, f"<sup>{core}</sup>")


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return f"{fence}{language}\n{code}\n{fence}"
