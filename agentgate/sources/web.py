"""Live web pages as a source. Off unless asked for."""

import asyncio
import ipaddress
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import quote, urljoin, urlsplit

from agentgate.core.errors import OutOfBounds, StepFailed, ToolError, UsageError
from agentgate.core.receipts import Excerpts, Passage
from agentgate.sources import http
from agentgate.sources.library import Library
from agentgate.sources.pages import Page, page_from
from agentgate.sources.source import Source
from agentgate.text.words import widen
from agentgate.tools.threads import all_of, in_thread
from agentgate.tools.tool import Tool, tool

_MAX_REDIRECTS = 5
_MAX_URL_CHARS = 2000
_MAX_ADDRESSES_TRIED = 3
_PARALLEL_HOSTS = 8
_SHOWN_CHARS = 16_000
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"(?:\*\.)?[a-z0-9_][a-z0-9_.-]*|[0-9a-f:.]+")
_URL_CHARACTERS = "%/:=&?~+!$,;'@()*[]"
_NAT64 = ipaddress.ip_network("64:ff9b::/96")

_Host = tuple[str, int | None]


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
        resolver: Callable[[str], Sequence[str]] = http.resolve,
        transport: Callable[[http.HttpRequest], http.Response] = http.get,
    ) -> None:
        if isinstance(allow_hosts, str):
            raise UsageError(f"`allow_hosts` is a list, as in allow_hosts=[{allow_hosts!r}].")
        if min(timeout, max_bytes, max_requests_per_host) <= 0:
            raise UsageError("Web's `timeout`, `max_bytes` and `max_requests_per_host` must be above 0.")
        self.name = "web"
        self._hosts = tuple(map(_allowed_host, allow_hosts))
        self._allow_private = allow_private
        self._timeout = timeout
        self._max_bytes = max_bytes
        self._max_requests = max_requests_per_host
        self._resolver = resolver
        self._transport = transport

    def tools(self) -> Sequence[Tool]:
        return [_FETCH_URL.using(web=self, library=None)]

    def lists(self, url: str) -> bool:
        """Whether the allowlist covers this URL's host."""
        try:
            return self._covers(*_host_of(url))
        except OutOfBounds:
            return False

    def _covers(self, host: str, port: int) -> bool:
        return any(
            (host == name or (name.startswith("*.") and host.endswith(name[1:]))) and only in (None, port)
            for name, only in self._hosts
        )

    def _fetch(self, url: str, visits: "PageCache") -> Page:
        deadline, current = time.monotonic() + self._timeout, url
        try:
            if not self._hosts and url not in visits.linked:
                raise OutOfBounds("With no list of allowed hosts, only the draft's own links are fetched.")
            for _ in range(_MAX_REDIRECTS + 1):
                response = self._get(current, visits, deadline)
                if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                    return page_from(url, current, response, self._max_bytes)
                current = urljoin(current, response.headers["location"])
        except OutOfBounds as error:
            return Page(url, "refused", ("" if current == url else "The link is redirected. ") + str(error))
        except ToolError as error:
            return Page(url, "unreachable", str(error))
        except TimeoutError:
            return Page(url, "unreachable", f"There was no answer within {self._timeout:g} s.")
        except (OSError, ValueError) as error:
            return Page(url, "unreachable", f"The server could not be reached ({error}).")
        return Page(url, "unreachable", f"The link is redirected more than {_MAX_REDIRECTS} times.")

    def _get(self, url: str, visits: "PageCache", deadline: float) -> http.Response:
        host, port = _host_of(url)
        if self._hosts and not self._covers(host, port):  # before the look-up, which itself would carry the name out
            raise OutOfBounds(f"{host} is not an allowed host.")
        if visits.count_request(host) > self._max_requests:
            raise StepFailed(  # a page that was never asked for is neither live nor dead
                "request_limit",
                f"The limit of {self._max_requests} requests to {host} is used up. Raise max_requests_per_host.",
            )
        addresses = [host] if _address(host) else list(self._resolver(host))
        if not all(self._may_connect(host, address, port) for address in addresses):
            raise OutOfBounds(f"{host} is at a private address, which is not among the allowed hosts.")
        failure = OSError("the name has no address")
        for address in addresses[:_MAX_ADDRESSES_TRIED]:
            if (seconds := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            try:
                return self._transport(http.HttpRequest(_in_ascii(url, host, port), address, seconds, self._max_bytes))
            except OSError as error:
                failure = error
        raise failure

    def _may_connect(self, host: str, address: str, port: int) -> bool:
        if (parsed := _address(address)) is None:
            return False
        if _is_public(parsed) or self._covers(str(parsed), port):
            return True
        if not self._covers(host, port):
            return False
        return (host == "localhost" and parsed.is_loopback) or (self._allow_private and not parsed.is_link_local)


class PageCache:
    """The pages of one check. Each is fetched once, so that the rules and the model see the same text."""

    def __init__(self, library: Library) -> None:
        self.webs = [source for source in library.sources if isinstance(source, Web)]
        self.linked: set[str] = set()
        self._library = library
        self._pages: dict[str, Page] = {}
        self._requests: Counter[str] = Counter()
        self._lock = threading.Lock()

    def count_request(self, host: str) -> int:
        with self._lock:
            self._requests[host] += 1
            return self._requests[host]

    async def page(self, url: str) -> Page:
        url = url.partition("#")[0]
        if url not in self._pages:
            listing = [web for web in self.webs if web.lists(url)] or [web for web in self.webs if not web._hosts]
            web = (listing or self.webs)[0]
            self._pages[url] = await in_thread(lambda: web._fetch(url, self))
            if unread := self._pages[url].unread:
                self._library.unread_pages[url] = "; ".join(unread)
        return self._pages[url]

    async def linked_pages(self, urls: Sequence[str]) -> dict[str, Page]:
        """Fetch the draft's own links: several hosts at once, and one page at a time from each."""
        self.linked.update(url.partition("#")[0] for url in urls)
        hosts = {url: url.split("/", 3)[2].lower() for url in urls}
        turns = {host: asyncio.Lock() for host in hosts.values()}
        slots = asyncio.Semaphore(_PARALLEL_HOSTS)

        async def in_turn(url: str) -> Page:
            async with turns[hosts[url]], slots:
                return await self.page(url)

        return dict(zip(hosts, await all_of(map(in_turn, hosts)), strict=True))


async def fetch_url(web: Web, library: Library | None, url: str, start: int = 0) -> Excerpts:
    """Read a live web page as text.

    Args:
        url: An http or https URL on an allowed host, or one that the draft links to.
        start: The character to read from, for a page that was cut off.
    """
    page = await (library or Library([web])).derived(PageCache).page(url)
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


_FETCH_URL = tool(fetch_url, effect="read").hiding("web", "library")


def _allowed_host(entry: str) -> _Host:
    if address := _address(entry):
        return str(address), None
    try:
        parts = urlsplit(entry.strip() if "://" in entry else f"//{entry.strip()}")
        host, port = _spelling(parts.hostname or ""), parts.port
        if not _HOST.fullmatch(host) or parts.path.strip("/") or parts.query or "@" in parts.netloc:
            raise ValueError(entry)
    except ValueError as error:
        raise UsageError(f"{entry!r} is not a host. Write docs.example.org, *.example.org or host:8443.") from error
    return host, port


def _host_of(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit(url)
        host, port = _spelling(parts.hostname or ""), parts.port
    except ValueError as error:
        raise OutOfBounds("That is not a usable URL.") from error
    if parts.scheme not in _DEFAULT_PORTS or not _HOST.fullmatch(host) or "*" in host or len(url) > _MAX_URL_CHARS:
        raise OutOfBounds(f"Only http and https URLs of up to {_MAX_URL_CHARS} characters are fetched.")
    if "@" in parts.netloc:
        raise OutOfBounds("A URL with a user name or password is never fetched.")
    return host, port or _DEFAULT_PORTS[parts.scheme]


def _spelling(host: str) -> str:
    return str(_address(host) or host.rstrip(".").encode("idna").decode().lower())


def _in_ascii(url: str, host: str, port: int) -> str:
    parts = urlsplit(url)
    place = (f"[{host}]" if ":" in host else host) + ("" if port == _DEFAULT_PORTS[parts.scheme] else f":{port}")
    target = _without_dot_segments(parts.path) + (f"?{parts.query}" if parts.query else "")
    return f"{parts.scheme}://{place}{quote(target, _URL_CHARACTERS, errors='surrogateescape')}"


def _without_dot_segments(path: str) -> str:
    """As a browser sends it. `urljoin` would also drop empty segments, and miss a dot that is written `%2e`."""
    kept: list[str] = []
    dots = ""
    for segment in path.split("/")[1:]:
        dots = segment.lower().replace("%2e", ".")
        kept = kept[:-1] if dots == ".." else kept if dots == "." else [*kept, segment]
    return "/" + "/".join([*kept, ""] if dots in (".", "..") else kept)


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _is_public(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> bool:
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return _is_public(inner)
        if address.is_site_local:
            return False
    return address.is_global and not address.is_multicast and not address.is_reserved
