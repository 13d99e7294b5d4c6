"""GET requests that cannot be aimed at a private network.

`WebClient` checks a URL's host against the allowlist, resolves it, and checks every address. `get` then connects to an
address that was checked, so a second DNS answer cannot change where the request goes. Each redirect is checked anew.
"""

import contextlib
import ipaddress
import re
import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, urljoin, urlsplit

from agentgate.core.errors import OutOfBounds, StepFailed, ToolError, UsageError

_MAX_REDIRECTS = 5
_MAX_URL_CHARS = 2000
_MAX_ADDRESSES_TRIED = 3
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"(?:\*\.)?[a-z0-9_][a-z0-9_.-]*|[0-9a-f:.]+")
_URL_CHARACTERS = "%/:=&?~+!$,;'@()*[]"
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_HEADERS = {"User-Agent": "agentgate (link checker)", "Accept": "text/html, text/*, */*", "Accept-Encoding": "gzip"}


@dataclass(frozen=True)
class HttpRequest:
    url: str
    """In ASCII, with no fragment and no credentials."""
    address: str
    seconds: float
    max_bytes: int


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str] = field(default_factory=dict)
    """With names in lower case."""
    body: bytes = b""
    """One byte longer than `HttpRequest.max_bytes` if there was more."""


@dataclass(frozen=True)
class WebClient:
    hosts: tuple[tuple[str, int | None], ...]
    """The allowlist: names, wildcards or addresses, each with its port if it has one."""
    allow_private: bool
    timeout: float
    max_bytes: int
    max_requests: int
    resolver: Callable[[str], Sequence[str]]
    transport: Callable[[HttpRequest], Response]

    def lists(self, url: str) -> bool:
        """Whether the allowlist covers this URL's host."""
        try:
            return self._covers(*_host_of(url))
        except OutOfBounds:
            return False

    def _covers(self, host: str, port: int) -> bool:
        return any(
            (host == name or (name.startswith("*.") and host.endswith(name[1:]))) and only in (None, port)
            for name, only in self.hosts
        )

    def get(self, url: str, count_request: Callable[[str], int]) -> tuple[str, Response]:
        """The URL after redirects, and its answer. `count_request` counts one more for a host, and gives the total.

        Raises `OutOfBounds` for a URL that is not allowed, and `ToolError` if no answer comes.
        """
        deadline, current = time.monotonic() + self.timeout, url
        try:
            for _ in range(_MAX_REDIRECTS + 1):
                response = self._request(current, count_request, deadline)
                if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                    return current, response
                current = urljoin(current, response.headers["location"])
        except OutOfBounds as error:
            raise OutOfBounds(("" if current == url else "The link is redirected. ") + str(error)) from error
        except TimeoutError as error:
            raise ToolError(f"There was no answer within {self.timeout:g} s.") from error
        except (OSError, ValueError) as error:
            raise ToolError(f"The server could not be reached ({error}).") from error
        raise ToolError(f"The link is redirected more than {_MAX_REDIRECTS} times.")

    def _request(self, url: str, count_request: Callable[[str], int], deadline: float) -> Response:
        host, port = _host_of(url)
        if self.hosts and not self._covers(host, port):  # before the look-up, which itself would carry the name out
            raise OutOfBounds(f"{host} is not an allowed host.")
        if count_request(host) > self.max_requests:
            raise StepFailed(  # a page that was never asked for is neither live nor dead
                "request_limit",
                f"The limit of {self.max_requests} requests to {host} is used up. Raise max_requests_per_host.",
            )
        addresses = [host] if _address(host) else list(self.resolver(host))
        if not all(self._may_connect(host, address, port) for address in addresses):
            raise OutOfBounds(f"{host} is at a private address, which is not among the allowed hosts.")
        failure = OSError("the name has no address")
        for address in addresses[:_MAX_ADDRESSES_TRIED]:
            if (seconds := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            try:
                return self.transport(HttpRequest(_in_ascii(url, host, port), address, seconds, self.max_bytes))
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
        return (host == "localhost" and parsed.is_loopback) or (self.allow_private and not parsed.is_link_local)


def resolve(host: str) -> list[str]:
    return list(dict.fromkeys(str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))


def _as_utf8(value: str) -> str:
    """http.client reads headers as Latin-1. A byte that is not UTF-8 is kept, to be sent again as it came."""
    return value.encode("latin-1").decode("utf-8", "surrogateescape")


def get(request: HttpRequest) -> Response:
    """One request, with no DNS look-up and no redirect. Raises `OSError` if no whole answer comes in time."""
    from http.client import HTTPException, HTTPResponse

    from urllib3.connection import HTTPConnection, HTTPSConnection
    from urllib3.exceptions import HTTPError

    class FinalResponse(HTTPResponse):
        def _read_status(self) -> tuple[str, int, str]:
            """http.client reads on after an interim answer only if its status is 100."""
            version, status, reason = super()._read_status()  # type: ignore[misc]
            return version, 100 if 101 < status < 200 else status, reason

    url = urlsplit(request.url)
    connection: HTTPConnection
    if url.scheme == "https":
        # The certificate is checked against the name, although the connection goes to the address.
        connection = HTTPSConnection(
            request.address, url.port or 443, timeout=request.seconds, server_hostname=url.hostname
        )
    else:
        connection = HTTPConnection(request.address, url.port or 80, timeout=request.seconds)
    connection.response_class = FinalResponse
    sockets: list[socket.socket] = []
    is_late = threading.Event()

    def hang_up() -> None:
        # A socket's own time-out starts again with each byte, so a slow drip would never trip it.
        is_late.set()
        for each in sockets:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(each, socket.SHUT_RDWR)

    timer = threading.Timer(request.seconds, hang_up)
    timer.daemon = True
    timer.start()
    try:
        connection.connect()
        sockets += filter(None, [connection.sock])
        if is_late.is_set():
            raise TimeoutError
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        connection.request("GET", target, headers={"Host": url.netloc, **_HEADERS}, preload_content=False)
        with connection.getresponse() as answer:
            body = b""
            for chunk in answer.stream(min(request.max_bytes + 1, 2**20), decode_content=True):
                if len(body := body + chunk) > request.max_bytes:
                    break
            headers = {name.lower(): _as_utf8(value) for name, value in answer.headers.items()}
    except (OSError, HTTPError, HTTPException, ValueError) as error:
        raise (TimeoutError() if is_late.is_set() else OSError(type(error).__name__)) from error
    finally:
        timer.cancel()
        connection.close()
    if is_late.is_set():
        raise TimeoutError
    return Response(answer.status, headers, body[: request.max_bytes + 1])


def allowed_host(entry: str) -> tuple[str, int | None]:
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
