"""Names and addresses here reach only a fake resolver and transport. The real transport meets a loopback server."""

import contextlib
import gzip
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from agentgate import Verifier
from agentgate.core.errors import OutOfBounds, ToolError, UsageError
from agentgate.sources.http import Response
from agentgate.sources.library import Library
from agentgate.sources.web import PageCache, Web
from tests.rules.helpers import claims, summary

PUBLIC = "93.184.216.34"
HOST = "docs.example.org"
URL = f"https://{HOST}/terms"


def html(body, status=200, **headers):
    return Response(status, {"content-type": "text/html", **headers}, body.encode())


class Network:
    def __init__(self, pages=(), addresses=()):
        self.pages, self.addresses = dict(pages), dict(addresses)
        self.requests, self.lookups = [], []

    def web(self, hosts=(HOST,), **options):
        return Web(hosts, resolver=self.resolve, transport=self.get, **options)

    def resolve(self, host):
        self.lookups.append(host)
        return self.addresses.get(host, [PUBLIC])

    def get(self, request):
        self.requests.append(request)
        return self.pages.get(request.url, html("<p>Terms</p>"))


def fetch(web, url, library=None, **arguments):
    (tool,) = web.tools()
    return tool(url=url, library=library or Library([web]), **arguments)


@pytest.mark.parametrize(
    ("response", "verdict", "why"),
    [
        (html("gone", 404), "FAIL", "404"),
        (html("gone", 410), "FAIL", "410"),
        *((html("no", status), "UNVERIFIABLE", str(status)) for status in (401, 403, 429, 500, 503)),
        (html("<title>Just a moment...</title><p>One second</p>"), "UNVERIFIABLE", "bot challenge"),
        (html("<p>Please verify you are human.</p>"), "UNVERIFIABLE", "bot challenge"),
        (html("<script>app()</script>"), "UNVERIFIABLE", "without a browser"),
        (html("<h1>Page not found</h1>"), "UNVERIFIABLE", "not found"),
        (html("", 302, location="/login?next=a"), "UNVERIFIABLE", "sign-in"),
        (html("", 302, location="/"), "UNVERIFIABLE", "home page"),
        (html("", 302, location=URL), "UNVERIFIABLE", "more than 5 times"),
    ],
)
def test_what_each_answer_means_for_a_link(response, verdict, why):
    (claim,) = claims(f"Write to us at {URL}.", sources=[Network({URL: response}).web()])
    assert (claim.quote, claim.verdict, claim.category) == (URL, verdict, "R5")
    assert why in claim.why


def test_a_live_page_is_quoted_dated_and_decides_what_is_cited_from_it():
    page = "<h1>Terms</h1><p>The application deadline is 15 March 2027.</p><p>Ask Mara Testwell, help@example.org.</p>"
    network = Network({URL: html(page)})
    draft = f"The application deadline is 1 April 2027 ([terms]({URL}#a)). Contact Mara Testwell at help@example.org."
    assert summary(draft, sources=[network.web()]) == (
        f"SUSPECTED 1 April 2027 -> 15 March 2027; PASS {URL}#a; PASS Mara Testwell; PASS help@example.org"
    )
    network.requests.clear()
    assert all(claim.evidence[0].accessed for claim in claims(draft, sources=[network.web()]))
    assert [request.url for request in network.requests] == [URL]


def test_an_api_address_that_answers_404_is_no_dead_link():
    web = Network({URL: html("", 404)}).web()
    assert summary(f"```\ncurl -X POST {URL}\n```", sources=[web]) == f"UNVERIFIABLE {URL}"


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("See (https://docs.vendor.example.io/a_(b)).", "OPEN https://docs.vendor.example.io/a_(b)"),
        ("见https://docs.vendor.example.io/a。", "OPEN https://docs.vendor.example.io/a"),
        (
            "https://example.org/a http://localhost:8000 http://<host>/a https://{tenant}.example.io http://127.0.0.1",
            "",
        ),
    ],
)
def test_with_no_web_source_links_stay_open_and_placeholders_are_no_claims(draft, expected):
    assert summary(draft) == expected


async def test_the_tool_marks_only_the_page_as_evidence_and_can_read_on():
    web = Network({URL: Response(200, {}, b"word " * 4000 + b"end")}).web()
    first = await fetch(web, URL)
    (passage,) = first.passages
    assert (passage.origin, set(first.text[passage.start : passage.end].split())) == (URL, {"word"})
    assert passage.accessed in first.text and "proves no absence" in first.text
    assert (await fetch(web, URL, start=16_000)).text.endswith("end")
    assert (await fetch(Network({URL: html("gone", 404)}).web(), URL)).passages == ()


@pytest.mark.parametrize(
    "url",
    [
        "https://other.example.org/",
        f"https://{HOST}.other.example/",
        f"https://{HOST}@other.example/",
        f"https://user:password@{HOST}/",
        f"ftp://{HOST}/",
        "https://[bad/",
    ],
)
async def test_what_is_not_allowed_is_not_even_looked_up(url):
    network = Network({URL: html("", 302, location=url)})
    with pytest.raises(OutOfBounds):
        await fetch(network.web(), url)
    assert network.lookups == []
    with pytest.raises(ToolError):
        await fetch(network.web(), URL)
    assert network.lookups == [HOST]


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.0.0.5", "169.254.1.1", "100.64.0.1", "::1", "fe80::1", "::ffff:10.0.0.5", "64:ff9b::a00:5"],
)
async def test_a_private_address_is_refused_after_a_redirect_too(address):
    network = Network({URL: html("", 302, location="//in.example.org/a")}, {"in.example.org": [PUBLIC, address]})
    with pytest.raises(OutOfBounds, match="private address"):
        await fetch(network.web(["*.example.org"]), URL)
    assert [request.address for request in network.requests] == [PUBLIC]


@pytest.mark.parametrize("options", [{"hosts": [HOST, "10.0.0.5"]}, {"allow_private": True}])
async def test_a_private_address_can_be_allowed(options):
    assert (await fetch(Network(addresses={HOST: ["10.0.0.5"]}).web(**options), URL)).passages


async def test_the_connection_goes_to_the_address_that_was_checked():
    network, answers = Network(), iter([[PUBLIC], ["10.0.0.5"]])
    await fetch(Web([HOST], resolver=lambda host: next(answers), transport=network.get), URL)
    assert [request.address for request in network.requests] == [PUBLIC]


async def test_with_no_list_only_the_very_links_of_the_draft_are_fetched():
    network = Network()
    web = network.web(())
    library = Library([web])
    await library.derived(PageCache).linked_pages([URL])
    assert (await fetch(web, URL, library)).passages
    for url, scope in ((f"{URL}?text=draft", library), (URL, Library([web]))):
        with pytest.raises(OutOfBounds):
            await fetch(web, url, scope)
    assert len(network.requests) == 1


def test_requests_to_one_host_are_limited():
    web = Network().web(max_requests_per_host=2)
    report = Verifier(sources=[web]).check_sync(f"{URL}1 {URL}2 {URL}3")
    assert (report.status, report.error.code) == ("error", "request_limit")


@pytest.mark.parametrize("hosts", [HOST, ["*"], [""], [f"{HOST}/path"], [f"{HOST}:port"]])
def test_a_bad_allowlist_is_refused(hosts):
    with pytest.raises(UsageError):
        Web(hosts)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with contextlib.suppress(OSError):
            if self.path == "/drip":
                for byte in b"HTTP/1.0 200 OK\r\nPadding: " + b"a" * 200:
                    self.wfile.write(bytes([byte]))
                    time.sleep(0.05)
                return
            if self.path.startswith("/redirect/"):
                location = "/path/voilà".encode(self.path.rpartition("/")[2])
                self.wfile.write(b"HTTP/1.0 302 Found\r\nLocation: " + location + b"\r\n\r\n")
                return
            if self.path.startswith("/path/"):
                self.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" * 2)
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + self.path.encode())
                return
            self.send_response(404 if self.path == "/gone" else 200)
            self.send_header("Content-Type", "text/plain; charset=gbk")
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            text = "word " * 1_000_000 if self.path == "/big" else f"条款 {self.headers['Host']}"
            self.wfile.write(gzip.compress(text.encode("gbk")))

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(scope="module")
def port():
    with serving() as port:
        yield port


async def test_the_certificate_must_be_trusted_and_made_out_to_the_name(monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(HOST).configure_cert(tls)
    web = Web(["*.example.org"], allow_private=True, resolver=lambda host: ["127.0.0.1"])
    with serving(tls) as port, authority.cert_pem.tempfile() as trusted:
        with pytest.raises(ToolError, match="could not be reached"):
            await fetch(web, f"https://{HOST}:{port}/")
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        assert (await fetch(web, f"https://{HOST}:{port}/")).passages
        with pytest.raises(ToolError, match="could not be reached"):
            await fetch(web, f"https://other.example.org:{port}/")


def test_a_loopback_host_that_is_named_is_fetched(port):
    base = f"http://127.0.0.1:{port}"
    for allowed in ("127.0.0.1", f"127.0.0.1:{port}"):
        assert summary(f"{base}/a and {base}/gone", sources=[Web([allowed])]) == f"PASS {base}/a; FAIL {base}/gone"
    assert summary(f"{base}/a", sources=[Web()]) == summary(f"{base}/a", sources=[Web(["127.0.0.1:1"])]) == ""


async def test_the_name_travels_in_the_host_header(port):
    web = Web([HOST], allow_private=True, resolver=lambda host: ["127.0.0.1"])
    assert (await fetch(web, f"http://{HOST}:{port}/a b")).text.endswith(f"条款 {HOST}:{port}")


async def test_size_and_time_limits_hold_against_compression_and_a_slow_drip(port):
    big = await fetch(Web(["127.0.0.1"], max_bytes=1000), f"http://127.0.0.1:{port}/big")
    assert len(big.text) < 1200 and "past the size limit" in big.text
    with pytest.raises(ToolError, match=r"no answer within 0\.2 s"):
        await fetch(Web(["127.0.0.1"], timeout=0.2), f"http://127.0.0.1:{port}/drip")


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        ("/redirect/utf-8", "/path/voil%C3%A0"),
        ("/redirect/latin-1", "/path/voil%E0"),
        ("/../a/../path/./b//c/%2E%2e/d?up=/../", "/path/b//d?up=/../"),
        ("/path/a/b/..", "/path/a/"),
    ],
)
async def test_the_path_is_sent_as_a_browser_sends_it_and_early_hints_are_passed_over(port, asked, sent):
    assert (await fetch(Web(["127.0.0.1"]), f"http://127.0.0.1:{port}{asked}")).text.endswith(f"\n{sent}")


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("text/html; charset=iso-8859-1", '<meta charset="koi8-r">“€5”'.encode("cp1252")),
        ("text/html; charset=iso-8859-1", "“€5”".encode("utf-8-sig")),
        ("text/html; charset=nonsense", '<meta charset="latin1">“€5”'.encode("cp1252")),
        ("text/html", "<del>€9</del>“€5”<p hidden>€7".encode()),
        ("text/markdown", "~~€9~~“€5”<!-- €7 -->".encode()),
    ],
)
async def test_a_page_is_read_as_a_browser_shows_it(kind, body):
    page = await fetch(Network({URL: Response(200, {"content-type": kind}, body)}).web(), URL)
    assert page.text.split("\n")[1] == "“€5”"


async def test_what_was_not_read_of_a_page_is_named():
    web = Network({URL: Response(200, {"content-type": "text/html; charset=utf-8"}, b"It costs \xa35.")}).web()
    library = Library([web])
    assert "proves no absence" in (await fetch(web, URL, library)).text
    assert URL in library.notes()[0]
