"""The page in a real Chromium."""

import io
import shutil

import pytest

from agentgate.core.records import Evidence
from agentgate.render import ledger_html, printable, render

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
NO_NETWORK = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

LEAST_CONTRAST = """() => {
    const channels = colour => colour.match(/[\\d.]+/g).map(Number);
    const linear = c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
    const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
    const behind = node => {
        const colour = channels(getComputedStyle(node).backgroundColor);
        return colour[3] === 0 ? behind(node.parentElement) : colour;
    };
    return Math.min(...[...document.querySelectorAll("body *")].map(node => {
        const ratio = light(channels(getComputedStyle(node).color)) / light(behind(node));
        return Math.max(ratio, 1 / ratio);
    }));
}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--no-first-run", *NO_NETWORK])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page from a file. Whatever it then asks for, or the console complains of, is in `page.events`."""

    def open_page(html, width=1280, **options):
        path = tmp_path / "report.html"
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        page.events = []
        page.on("console", lambda message: page.events.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or page.events.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()


@pytest.fixture
def report(make):
    def seen(quote, verdict="PASS"):
        return quote, {"verdict": verdict, "evidence": [Evidence(locator="a.py:1", quote=f"proof of {quote}")]}

    return make(
        "Use alpha, beta, gamma and delta.\n", seen("alpha"), seen("beta"), seen("gamma"), seen("delta", "FAIL")
    )


def test_a_hostile_report_stays_text(show, hostile, hostile_text):
    page = show(render(hostile, "html"))
    assert page.events == []
    assert page.locator("script, img, [onfocus], [onerror]").count() == 0
    assert page.locator("h1").text_content() == printable(hostile_text, keep_lines=True)
    assert "<script>alert(1)</script>" in page.locator(".text").last.inner_text()


def test_a_hostile_ledger_stays_text(show, ledger, hostile_text):
    words = dict.fromkeys(("source", "subject", "observation", "justification"), hostile_text)
    ledger.record(severity="high", evidence={hostile_text: [hostile_text]}, **words)
    page = show(ledger_html(ledger.report(), title=hostile_text))
    assert page.events == []
    assert page.locator("script, img, [onfocus], [onerror]").count() == 0
    assert page.locator(".finding", has_text="<script>alert(1)</script>").count() == 1


def test_the_policy_would_stop_a_script_if_one_got_in(show, report):
    page = show(render(report, "html").replace("<main>", "<main><script>document.title = 'ran'</script>"))
    assert page.title() != "ran"
    assert "Content Security Policy" in page.events[0]


def test_evidence_is_beside_the_text_on_a_desktop_and_under_it_on_a_phone(show, report):
    wide, narrow = (show(render(report, "html"), width) for width in (1280, 360))
    text, margin = (wide.locator(each).bounding_box() for each in (".text", ".margin"))
    assert margin["x"] >= text["x"] + text["width"]
    text, margin = (narrow.locator(each).bounding_box() for each in (".text", ".margin"))
    assert margin["y"] >= text["y"] + text["height"]


@pytest.mark.parametrize(("width", "scheme"), [(320, "light"), (800, "dark")])
def test_pages_fit_the_screen_and_have_enough_contrast(show, make, reviewed, hostile, ledger, width, scheme):
    name = "x" * 300
    reports = [*reviewed, hostile, make(name, (name, {"actual": name}), document=name)]
    for html in render(reports, "html"), ledger_html(ledger.report()):
        page = show(html, width, color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(LEAST_CONTRAST) >= 4.5


def test_the_keyboard_reaches_folded_evidence_and_comes_back(show, report):
    page = show(render(report, "html"))
    assert not page.get_by_text("proof of alpha").is_visible()
    page.get_by_label("Hide what passed").focus()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    page.get_by_text("proof of alpha").wait_for()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**#d1-mark-1")
    assert page.locator(":focus").get_attribute("aria-label") == "Claim 1: PASS"


def test_what_passed_can_be_hidden(show, report):
    page = show(render(report, "html"))
    page.get_by_label("Hide what passed").check()
    assert page.locator(".card:visible").count() == page.locator(".tag:visible").count() == 1


def test_print_unfolds_the_evidence_and_keeps_the_warning(show, report):
    pypdf = pytest.importorskip("pypdf")
    sheets = pypdf.PdfReader(io.BytesIO(show(render(report, "html")).pdf())).pages
    printed = " ".join(sheet.extract_text() for sheet in sheets)
    assert "proof of alpha" in printed
    assert "Do not use or send it" in printed
