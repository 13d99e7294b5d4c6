"""What a server's answer says about a link, and the text of the page behind it."""

import datetime
import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from agentgate.core.errors import InputError
from agentgate.formats import FileText, read_bytes
from agentgate.sources.http import Response
from agentgate.sources.seen import seen

_CHALLENGE_CHARS = 2000
_CHALLENGE = re.compile(
    r"just a moment|checking (?:your|if the site)|(?:verify|confirm|prove|verifying) (?:that )?you(?: are|'re) "
    r"(?:a )?(?:human|not a (?:ro)?bot)|are you a (?:ro)?bot|captcha|unusual traffic|access denied|attention required"
    r"|enable (?:javascript|js\b|cookies)|pardon our interruption|request unsuccessful",
    re.IGNORECASE,
)
_NOT_FOUND_HEADING = re.compile(r"(?:error )?(?:404\W*)?(?:page )?not found\W*(?:\||$)|404$", re.IGNORECASE)
_SIGN_IN_PATH = re.compile(r"/(?:log-?in|sign-?in|sign_in|sso|authorize)\b", re.IGNORECASE)
_TITLE = re.compile(rb"<title[^<>]{0,100}>([^<]{1,300})", re.IGNORECASE)


@dataclass(frozen=True)
class Page:
    url: str
    state: Literal["live", "gone", "unreachable", "refused"]
    """`refused` is our own doing: the URL is outside what the source allows."""
    detail: str
    """The server's answer, or why there is none, as a sentence."""
    text: str = ""
    accessed: str | None = None
    is_whole: bool = True
    unread: tuple[str, ...] = ()


def page_from(url: str, final_url: str, response: Response, max_bytes: int) -> Page:
    today = datetime.datetime.now(datetime.UTC).date().isoformat()
    answered = f"The server answered HTTP {response.status}."
    if not 200 <= response.status < 300:
        return Page(url, "gone" if response.status in (404, 410) else "unreachable", answered, accessed=today)
    is_whole = len(response.body) <= max_bytes
    try:
        file = _read(response, is_whole)
    except InputError as error:
        file, answered = FileText(""), f"{answered} {error}"
    text = seen(file, ".md" if "markdown" in response.headers.get("content-type", "") else urlsplit(final_url).path)
    if doubt := _doubt(url, final_url, response, text):
        return Page(url, "unreachable", doubt, accessed=today)
    return Page(url, "live", answered, text, today, is_whole, file.unread)


def _read(response: Response, is_whole: bool) -> FileText:
    kind = response.headers.get("content-type", "").lower()
    body = response.body if is_whole else response.body.rpartition(b" ")[0]  # half a token could pass for another
    return read_bytes(body, "page.html" if "html" in kind else "the page", kind)


def _doubt(url: str, final_url: str, response: Response, text: str) -> str | None:
    """Why an answer of 200 may not be the page that was asked for."""
    is_html = "html" in response.headers.get("content-type", "")
    title = found[1].decode(errors="replace") if (found := _TITLE.search(response.body)) else ""
    is_challenge = is_html and len(text) < _CHALLENGE_CHARS and _CHALLENGE.search(f"{title}\n{text}")
    if is_challenge or "cf-mitigated" in response.headers or "x-amzn-waf-action" in response.headers:
        return "The server answered with a bot challenge instead of the page."
    if is_html and not text.strip():
        return "The page has no text that can be read without a browser."
    if _NOT_FOUND_HEADING.match(title.strip()) or _NOT_FOUND_HEADING.match(text.lstrip("# ").partition("\n")[0]):
        return "The server answered HTTP 200 with a page that says it was not found."
    asked, reached = urlsplit(url).path, urlsplit(final_url).path
    if _SIGN_IN_PATH.search(reached) and not _SIGN_IN_PATH.search(asked):
        return "The link leads to a sign-in page."
    if reached in ("", "/") and asked.strip("/") and "index" not in asked:
        return "The link is redirected to a home page."
    return None
