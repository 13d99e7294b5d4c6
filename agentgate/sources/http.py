"""One GET request to one address that has already been checked. Nothing here resolves a name or follows a redirect."""

import contextlib
import socket
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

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


def resolve(host: str) -> list[str]:
    return list(dict.fromkeys(str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))


def _as_utf8(value: str) -> str:
    """http.client reads headers as Latin-1. A byte that is not UTF-8 is kept, to be sent again as it came."""
    return value.encode("latin-1").decode("utf-8", "surrogateescape")


def get(request: HttpRequest) -> Response:
    """Raises `OSError` if no whole answer comes in time."""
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
