"""R5: a link holds if its page is live. The pages also serve as sources for what stands beside the link."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from agentgate.core.records import Evidence
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.wording import is_held_to_exist
from agentgate.sources.web import Page, PageCache
from agentgate.text.outline import Sentence
from agentgate.text.words import CJK, one_line
from agentgate.tools.threads import in_thread

_URL = re.compile(rf"https?://(?:\[[0-9a-fA-F:.]+\])?[^\s<>\"`|\\\[\]“”‘’{CJK}\u3000-\u303f\uff00-\uffef]*")
_URL_IN_LINK = re.compile(r"https?://[^\s<>\"]*")  # there its end is marked, so it may hold any script
_RESERVED_HOST = re.compile(
    r"(?:^|\.)(?:example\.(?:com|org|net)|example|test|invalid|localhost|local|(?:my|your)-?(?:app|site|company|domain|"
    r"server|host|org|api|service)\.\w+|(?:foo|domain|host|company)\.(?:com|bar))$|^[^.]*$|^(?:127\.|0\.0\.0\.0)"
)
_TEMPLATE = re.compile(r"[{}$*…]|\.\.\.|/:[a-z]|%s|(?<![A-Za-z])(?:YOUR|your[-_]|xxx|XXX)")
_REQUEST_CUE = re.compile(r"\b(?:POST|PUT|PATCH|DELETE|[Bb]ase[ _]?(?:URL|url)|endpoint|webhook|xmlns)\b")
_DEFINITION = re.compile(r"^ {0,3}\[([^\]\n]{1,100})\]:", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Link:
    start: int
    end: int
    url: str
    sentence: Sentence


def is_reserved(host: str) -> bool:
    """Whether a host name is one that examples use, and that no one can reach."""
    return _RESERVED_HOST.search(host.lower()) is not None


def url_spans(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    for match in _URL.finditer(text):
        start, url = match.start(), match[0]
        if start < done:
            continue
        if text.endswith(("](", "<"), 0, start) and (marked := _URL_IN_LINK.match(text, start, start + 2000)):
            url = marked[0]
        depth = 0
        for bracket in re.finditer(r"[()]", url):
            if (depth := depth + (1 if bracket[0] == "(" else -1)) < 0:
                url = url[: bracket.start()]
                break
        if text.endswith("'", 0, start):
            url = url.partition("'")[0]
        done = start + len(url if url.endswith("...") else url.rstrip(".,;:!?*_~'"))
        yield start, done


def _links(case: Case) -> list[Link]:
    found = []
    for start, end in url_spans(case.text):
        url = case.text[start:end].replace("&amp;", "&")
        host = url.split("/", 3)[2].partition("?")[0].partition("#")[0].rpartition("@")[2].partition(":")[0]
        if not host or _TEMPLATE.search(url) or (case.text.startswith("<", end) and url[-1] in "/=.-_"):
            continue
        if not is_reserved(host) or any(web.lists(url) for web in case.library.derived(PageCache).webs):
            found.append(Link(start, end, url, case.outline.sentence_at(start)))
    return found


def _pages(case: Case) -> dict[str, Page]:
    """By address. Empty until `fetch_linked_pages` has run."""
    return {}


async def fetch_linked_pages(case: Case) -> None:
    """The engine calls this first, so that no built-in rule need be async."""
    cache = case.library.derived(PageCache)
    if cache.webs and (found := await in_thread(lambda: case.derived(_links))):
        case.derived(_pages).update(await cache.linked_pages([link.url for link in found]))


def cited_pages(case: Case, sentence: Sentence) -> list[Page]:
    """The live pages that the sentence links to or, if it links to none, that its paragraph does."""
    if not (pages := case.derived(_pages)):
        return []
    block = case.text[sentence.block.start : sentence.block.end]
    for scope in (sentence.text, block):
        cited = [
            pages[link.url]
            for link in case.derived(_links)
            if case.text[link.start : link.end] in scope
            or ((label := _DEFINITION.match(link.sentence.text)) and f"[{label[1]}]" in scope)
        ]
        if cited:
            return [page for page in dict.fromkeys(cited) if page.state == "live"]
    return []


def links(case: Case) -> Iterator[Ruling]:
    for link in case.derived(_links):
        ruling = partial(Ruling, start=link.start, end=link.end, category="R5")
        page = case.derived(_pages).get(link.url)
        if page is None or page.state == "refused":
            yield ruling(
                verdict="OPEN",
                reason="host_not_allowed" if page else "web_off",
                tried="Nothing was read from the link.",
                why=page.detail if page else "Only the live page can show that a link works, and web access is off.",
                next_step="Open the link, or check again with --web and --allow-host for its host.",
            )
            continue
        quote = one_line(page.text.lstrip("# ")[:1000], 200) or page.detail
        evidence = (Evidence(locator=link.url, quote=quote, accessed=page.accessed),)
        if page.state == "live":
            yield ruling(verdict="PASS", reason="page_live", evidence=evidence)
        elif page.state == "gone" and _should_be_a_page(case, link):
            yield ruling(verdict="FAIL", reason="page_gone", evidence=evidence, why=page.detail)
        else:
            doubt = " The draft may not mean it as a page that exists today." if page.state == "gone" else ""
            yield ruling(
                verdict="UNVERIFIABLE",
                reason="page_unreachable",
                tried=f"GET {link.url}",
                why=page.detail + doubt,
                next_step="Open the link in a browser.",
            )


def _should_be_a_page(case: Case, link: Link) -> bool:
    """An API's address may answer a bare GET with 404 and still be right."""
    return (
        link.sentence.block.kind != "code"
        and not _REQUEST_CUE.search(case.text, max(link.sentence.start, link.start - 30), link.start)
        and is_held_to_exist(case.outline, link.start)
    )
