"""The part of a source's text that can be evidence: what its reader sees."""

from agentgate.formats import HTML_SUFFIXES, MARKDOWN_SUFFIXES, FileText
from agentgate.formats.text import without_terminal_codes
from agentgate.formats.unseen import seen_in_html, seen_in_markdown, seen_in_rst
from agentgate.text.secrets import find_secrets, masked


def seen(file: FileText, name: str, secrets: set[str] | None = None) -> str:
    """With the same lines. Comments in code stay, as its reader sees them. What is masked is added to `secrets`."""
    text = _visible(file, name.lower())
    finds = find_secrets(text)
    if secrets is not None:
        secrets.update(text[each.start : each.end] for each in finds)
    return masked(text, finds)


def _visible(file: FileText, name: str) -> str:
    text = without_terminal_codes(file.text)
    if file.is_markdown or name.endswith(MARKDOWN_SUFFIXES):
        # A converted document, like MDX, has all its code in fences.
        return seen_in_markdown(text, is_mdx=name.endswith(".mdx") or bool(file.places))
    if name.endswith((".rst", ".rst.txt")):
        return seen_in_rst(text)
    return seen_in_html(text) if name.endswith(HTML_SUFFIXES) else text
