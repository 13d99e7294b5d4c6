"""Live web pages as a source: what a server's answer says about a link, and the text of the page behind it."""

import asyncio
import datetime
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from agentgate.core.errors import InputError, OutOfBounds, ToolError, UsageError
from agentgate.core.receipts import Excerpts, Passage
from agentgate.formats import FileText, read_bytes
from agentgate.sources.file_tools import library_tool
from agentgate.sources.http import HttpRequest, Response, WebClient, allowed_host, get, resolve
from agentgate.sources.library import Library, evidence_text
from agentgate.sources.source import Source
from agentgate.text.words import widen
from agentgate.tools.threads import all_of, in_thread
from agentgate.tools.tool import Tool

_PARALLEL_HOSTS = 8
_SHOWN_CHARS = 16_000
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


class Web(Source):
    """Pages fetched with GET, with no cookies, credentials or proxy.

    `allow_hosts` holds names (`docs.example.org`), wildcards (`*.example.org`) or addresses, each with or without a
    port. With none, only the very URLs that the draft links to are fetched. A host that resolves to a private, loopback
    or link-local address is refused, after every redirect too, unless the list has that address, or `localhost`, or
    `allow_private` is set for the listed names.
    """

    def __init__(
        self,
        allow_hosts: Iterable[str] = (),
        *,
        allow_private: bool = False,
        timeout: float = 10.0,
        max_bytes: int = 2_000_000,
        max_requests_per_host: int = 50,
        resolver: Callable[[str], Sequence[str]] = resolve,
        transport: Callable[[HttpRequest], Response] = get,
    ) -> None:
        if isinstance(allow_hosts, str):
            raise UsageError(f"`allow_hosts` is a list, as in allow_hosts=[{allow_hosts!r}].")
        if min(timeout, max_bytes, max_requests_per_host) <= 0:
            raise UsageError("Web's `timeout`, `max_bytes` and `max_requests_per_host` must be above 0.")
        self.name = "web"
        hosts = tuple(map(allowed_host, allow_hosts))
        self.web_client = WebClient(
            hosts, allow_private, timeout, max_bytes, max_requests_per_host, resolver, transport
        )

    def tools(self) -> Sequence[Tool]:
        return [_FETCH_URL]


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
    kind, is_whole = response.headers.get("content-type", ""), len(response.body) <= max_bytes
    body = response.body if is_whole else response.body.rpartition(b" ")[0]  # half a token could pass for another
    try:
        file = read_bytes(body, "page.html" if "html" in kind.lower() else "the page", kind.lower())
    except InputError as error:
        file, answered = FileText(""), f"{answered} {error}"
    text = evidence_text(file, ".md" if "markdown" in kind else urlsplit(final_url).path)
    if doubt := _doubt(url, final_url, response, text):
        return Page(url, "unreachable", doubt, accessed=today)
    return Page(url, "live", answered, text, today, is_whole, file.unread)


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


class PageCache:
    """The pages of one check. Each is fetched once, so that the rules and the model see the same text."""

    def __init__(self, library: Library) -> None:
        self.webs = [source.web_client for source in library.sources if source.web_client]
        self._linked: set[str] = set()
        self._library = library
        self._pages: dict[str, Page] = {}
        self._requests: Counter[str] = Counter()
        self._lock = threading.Lock()

    def _count_request(self, host: str) -> int:
        with self._lock:
            self._requests[host] += 1
            return self._requests[host]

    async def page(self, url: str) -> Page:
        url = url.partition("#")[0]
        if url not in self._pages:
            self._pages[url] = await in_thread(lambda: self._fetch(url))
            if unread := self._pages[url].unread:
                self._library.unread_pages[url] = "; ".join(unread)
        return self._pages[url]

    def _fetch(self, url: str) -> Page:
        fitting = [web for web in self.webs if web.lists(url)] or [web for web in self.webs if not web.hosts]
        web = (fitting or self.webs)[0]
        if not web.hosts and url not in self._linked:
            return Page(url, "refused", "With no list of allowed hosts, only the draft's own links are fetched.")
        try:
            return page_from(url, *web.get(url, self._count_request), web.max_bytes)
        except ToolError as error:
            return Page(url, "refused" if isinstance(error, OutOfBounds) else "unreachable", str(error))

    async def linked_pages(self, urls: Sequence[str]) -> dict[str, Page]:
        """Fetch the draft's own links: several hosts at once, and one page at a time from each."""
        self._linked.update(url.partition("#")[0] for url in urls)
        hosts = {url: url.split("/", 3)[2].lower() for url in urls}
        turns = {host: asyncio.Lock() for host in hosts.values()}
        slots = asyncio.Semaphore(_PARALLEL_HOSTS)

        async def in_turn(url: str) -> Page:
            async with turns[hosts[url]], slots:
                return await self.page(url)

        return dict(zip(hosts, await all_of(map(in_turn, hosts)), strict=True))


async def fetch_url(library: Library, url: str, start: int = 0) -> Excerpts:
    """Read a live web page as text.

    Args:
        url: An http or https URL on an allowed host, or one that the draft links to.
        start: The character to read from, for a page that was cut off.
    """
    page = await library.derived(PageCache).page(url)
    if page.state == "refused":
        raise OutOfBounds(f"Refused: {page.detail}")
    if page.state == "gone":
        return Excerpts(f"{page.detail} The page does not exist.")
    if page.state == "unreachable":
        raise ToolError(f"{page.detail} That says nothing of what the page holds.")
    if not 0 <= start < len(page.text):
        raise ToolError(f"{page.detail} The page has {len(page.text)} characters of text.")
    start, end = widen(page.text, start, min(start + _SHOWN_CHARS, len(page.text)))
    header, body = f"Read on {page.accessed}:\n", page.text[start:end]
    if end < len(page.text):
        more = f"\n[Cut off, so this proves no absence. Read on with start={end}.]"
    else:
        more = "" if page.is_whole else "\n[The page is past the size limit, so this proves no absence.]"
    if page.unread:
        more += f"\n[Not all of it was read, so this proves no absence: {'; '.join(page.unread)}.]"
    passage = Passage(len(header), len(header) + len(body), page.url, accessed=page.accessed)
    return Excerpts(header + body + more, (passage,))


_FETCH_URL = library_tool(fetch_url)  # every `Web` returns this one, which picks among them by the URL
