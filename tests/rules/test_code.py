"""What the code rules say of drafts about a small repository, in every language that has a parser."""

import subprocess
import sys
import textwrap

import pytest

from agentgate.rules import Case
from agentgate.rules.code import code_claims
from agentgate.sources.documents import Documents
from agentgate.sources.folder import Folder
from agentgate.sources.library import Library
from agentgate.text.blocks import outline
from agentgate.verify.lookups import lookup_tools

SHOP = {
    "shop/__init__.py": "from .client import Client\n",
    "shop/client.py": """
        import os
        from enum import Enum

        MAX_RETRIES = 3
        REQUEST_TIMEOUT_SECONDS = 30
        TOKEN = os.environ.get("SHOP_API_TOKEN")

        class OrderStatus(Enum):
            PENDING = "pending"
            SHIPPED = "shipped"
            CANCELLED = "cancelled"

        class Order:
            status: OrderStatus
            total_cents: int

        class Client:
            def __init__(self, base_url: str, page_size: int = 50, mode: str = "fast"): ...
            def fetch_order(self, order_id: str) -> Order: ...

        class Ledger:
            def close_books(self):
                # legacy_export used to run here
                scratch_total = 0
                bus.emit("order.payment_failed")
        """,
    "shop/routes.py": """
        router = APIRouter(prefix="/users")

        @router.get("/{user_id}")
        def read_user(user_id): ...

        @router.post("")
        def create_user(): ...
        """,
    "shop/main.py": """
        from . import routes
        app = FastAPI()
        app.include_router(routes.router, prefix="/v1")
        parser.add_argument("--dry-run")
        parser.add_argument("--batch-size", default=100)
        """,
    "shop/consumers.py": 'bus.subscribe("order.refund_issued", handle)\n',
    "tests/test_events.py": 'bus.emit("order.lost")\n',
    "config.yaml": "cache:\n  ttl_seconds: 300\n  eviction-policy: lru\n",
    "CHANGELOG.md": "Removed `sync_everything`.\n",
}
PROTO = {"alert.proto": "enum Severity {\n  low = 0;\n  critical = 3;\n}\nmessage Alert {\n  Severity severity = 1;\n}"}
OPENAPI = {
    "openapi.yaml": """
        openapi: 3.0.0
        paths:
          /v2/pets/{petId}:
            get:
              operationId: showPet
        components:
          schemas:
            Pet:
              properties:
                birth_date: {type: string}
                mood: {type: string, enum: [calm, playful]}
        """
}
SCHEMA = {"job.json": '{"$schema": "x", "title": "Job", "properties": {\n"max_attempts": {"default": 5}}}'}
TOML = {"app.toml": "[server]\nport = 8080\nworker_count = 4\n"}
TYPESCRIPT = {
    "package.json": '{"name": "mailer", "main": "index.ts"}',
    "index.ts": """
        export interface SendOptions { retryLimit?: number; priority?: 'low' | 'high' }
        export class Mailer { send(to: string, options: SendOptions): void {} }
        """,
    "server.js": """
        const users = require('./users')
        app.use('/api', users)
        const IDLE_TIMEOUT_MS = 60 * 1000
        """,
    "users.js": "router.get('/users/:id', (req, res) => {})\nmodule.exports = router\n",
}
GO = {
    "store.go": """
        package store
        type Phase string
        const (
            PhaseReady Phase = "ready"
            PhaseDraining Phase = "draining"
        )
        const FlushInterval = 5 * time.Second
        type Store struct { MaxItems int `json:"max_items"` }
        func (s *Store) PutItem(key string) error { return nil }
        func routes() { v1 := r.Group("/v1"); v1.POST("/items", create) }
        """
}
RUST = {"lib.rs": "// old_parse is gone\npub fn parse_header(input: &str) {}\n"}


def library_of(files):
    return Library([Documents({path: textwrap.dedent(text) for path, text in files.items()})])


def rule(draft, files=SHOP):
    library = files if isinstance(files, Library) else library_of(files)
    return {draft[each.start : each.end]: each for each in code_claims(Case(outline(draft), library))}


def failed(draft, files=SHOP):
    return [quote for quote, ruling in rule(draft, files).items() if ruling.verdict == "FAIL"]


SLIPS = [
    (SHOP, "Call `fetchOrder` first.", "fetchOrder", "fetch_order", "shop/client.py:20"),
    (SHOP, "Call fetch_orders() first.", "fetch_orders", "fetch_order", "shop/client.py:20"),
    (SHOP, "先调用fetch_ordr方法。", "fetch_ordr", "fetch_order", "shop/client.py:20"),
    (SHOP, "Use `Client.fetch_orders`.", "Client.fetch_orders", "Client.fetch_order", "shop/client.py:20"),
    (SHOP, "Use `OrderStatus.Shipped`.", "OrderStatus.Shipped", "OrderStatus.SHIPPED", "shop/client.py:11"),
    (SHOP, "The order status becomes `Shipped`.", "Shipped", "shipped", "shop/client.py:11"),
    (SHOP, "The order is then marked `CANCELED`.", "CANCELED", "CANCELLED", "shop/client.py:12"),
    (SHOP, "```\nfrom shop import Client\nClient(pagesize=1)\n```", "pagesize", "page_size", "shop/client.py:19"),
    (SHOP, "```py\nfrom shop.clients import Order\n```", "shop.clients", "shop.client", "shop/client.py:1"),
    (SHOP, "Set SHOP_API_TOKENS first.", "SHOP_API_TOKENS", "SHOP_API_TOKEN", "shop/client.py:7"),
    (SHOP, "Pass `--dryrun`.", "--dryrun", "--dry-run", "shop/main.py:5"),
    (SHOP, "See `shop/route.py`.", "shop/route.py", "shop/routes.py", "shop/routes.py:1"),
    (SHOP, "We call `/v7/users`.", "/v7/users", "/v1/users", "shop/routes.py:7"),
    (SHOP, "Call GET /v1/users/:id.", "GET /v1/users/:id", "GET /v1/users/{user_id}", "shop/routes.py:4"),
    (SHOP, "Call `POST /users`.", "POST /users", "POST /v1/users", "shop/routes.py:7"),
    (SHOP, "It emits `order.payment-failed`.", "order.payment-failed", "order.payment_failed", "shop/client.py:26"),
    (SHOP, "Set `eviction_policy`.", "eviction_policy", "eviction-policy", "config.yaml:3"),
    (SHOP, "Set `cache.ttl_second`.", "cache.ttl_second", "cache.ttl_seconds", "config.yaml:2"),
    (SHOP, "The request timeout is 60 seconds.", "60 seconds", "30 seconds", "shop/client.py:6"),
    (SHOP, "The client retries 5 times.", "5", "3", "shop/client.py:5"),
    (SHOP, "`page_size` defaults to 20.", "20", "50", "shop/client.py:19"),
    (SHOP, "`mode` defaults to `slow`.", "slow", "fast", "shop/client.py:19"),
    (SHOP, "| Flag | Default |\n|-|-|\n| --batch-size | 10 |", "10", "100", "shop/main.py:6"),
    (PROTO, "Page when severity is `Critical`.", "Critical", "critical", "alert.proto:3"),
    (PROTO, "We page on `CRITICAL` alerts.", "CRITICAL", "critical", "alert.proto:3"),
    (OPENAPI, "Call `GET /v2/pet/{petId}`.", "GET /v2/pet/{petId}", "GET /v2/pets/{petId}", "openapi.yaml:4"),
    (OPENAPI, "A pet has a `birthDate`.", "birthDate", "birth_date", "openapi.yaml:11"),
    (OPENAPI, "Its `mood` is `Calm`.", "Calm", "calm", "openapi.yaml:12"),
    (SCHEMA, "`max_attempts` defaults to 3.", "3", "5", "job.json:2"),
    (TOML, "Raise `server.workers_count`.", "server.workers_count", "server.worker_count", "app.toml:3"),
    (TYPESCRIPT, "`new Mailer().send(to, { retriesLimit: 1 })`", "retriesLimit", "retryLimit", "index.ts:2"),
    (TYPESCRIPT, "`new Mailer().send(to, { priority: 'High' })`", "High", "high", "index.ts:2"),
    (TYPESCRIPT, "Call `GET /api/users/{id}`.", "GET /api/users/{id}", "GET /api/users/:id", "users.js:1"),
    (TYPESCRIPT, "The idle timeout is 2 minutes.", "2 minutes", "1 minutes", "server.js:4"),
    (GO, "Call `Store.PutItems`.", "Store.PutItems", "Store.PutItem", "store.go:10"),
    (GO, "The phase is `Draining`.", "Draining", "draining", "store.go:6"),
    (GO, "Call `POST /v1/item`.", "POST /v1/item", "POST /v1/items", "store.go:11"),
    (RUST, "Call `parse_headers`.", "parse_headers", "parse_header", "lib.rs:2"),
]


@pytest.mark.parametrize(("files", "draft", "quote", "actual", "locator"), SLIPS, ids=[each[1] for each in SLIPS])
def test_a_slip_fails_with_its_place_and_its_correction_passes(files, draft, quote, actual, locator):
    assert failed(draft, files) == [quote]
    ruling = rule(draft, files)[quote]
    assert (ruling.actual, ruling.evidence[0].locator) == (actual, locator)
    corrected = rule(draft[: ruling.start] + actual + draft[ruling.end :], files)[actual]
    assert (corrected.verdict, corrected.start) == ("PASS", ruling.start)


@pytest.mark.parametrize(
    ("draft", "quote", "reason"),
    [
        ("We will call `getUserById` for each row.", "getUserById", "not_in_code"),
        ("Our service calls `getUserById`.", "getUserById", "not_in_code"),
        ("Call `Client.close_books()`.", "Client.close_books", "wrong_owner"),
        ("```\nfrom shop import Client\nClient('u').fetch_order(1).base_url\n```", "base_url", "wrong_owner"),
        ("The order status is `refunded`.", "refunded", "not_in_enum"),
        ("Orders are pending, shipped, returned or cancelled.", "returned", "not_in_enum"),
        ("Run `sync_everything` nightly.", "sync_everything", "not_in_code"),
        ("Call `GET /v1/invoices`.", "GET /v1/invoices", "no_such_route"),
        ("Call `/billing/invoices`.", "/billing/invoices", "no_such_route"),
    ],
)
def test_what_the_code_lacks_fails_without_a_guess(draft, quote, reason):
    ruling = rule(draft)[quote]
    assert (ruling.verdict, ruling.reason, ruling.actual) == ("FAIL", reason, None)


@pytest.mark.parametrize(
    "draft",
    [
        "We will add a `fetch_orders` helper. Later, `fetch_orders` can page.",
        "`fetch_orders` was removed.",
        "Create `config/local.yml` and put your token in it. Then load `config/local.yml`.",
        "Replace `<your_token>` and `my_handler`.",
        "Use `os.path.join`, `asyncio.gather` and `ValueError`.",
        "```python\nimport requests\ndef fetch_orders(ids):\n    return requests.get(url, timeout_s=1)\n```",
        "Run `pip install --no-deps shop` on GitHub or macOS.",
        "We raise the request timeout to 60 seconds.",
        "Set `page_size` to 20.",
        "Call `GET /v1/users/42`, then read /etc/hosts.",
        "Failed orders are never Shipped twice. The report is pending.",
        "This is version 1.2.3 of 2026-01-05, at https://example.org/v9/users_x.",
    ],
)
def test_what_is_no_false_claim_does_not_fail(draft):
    assert failed(draft) == []


@pytest.mark.parametrize(
    ("draft", "quote", "reason"),
    [
        ("We guarantee 99.95% uptime.", "99.95%", "value_not_defined"),
        ("Pages load within 200 ms.", "200 ms", "value_not_defined"),
        ("It handles `order.refund_issued`.", "order.refund_issued", "only_consumed"),
        ("Read `scratch_total`.", "scratch_total", "only_local"),
        ("A tool such as `prom_exporter` helps.", "prom_exporter", "not_in_code"),
    ],
)
def test_what_the_code_does_not_settle_stays_open(draft, quote, reason):
    ruling = rule(draft)[quote]
    assert (ruling.verdict, ruling.reason) == ("OPEN", reason)
    assert ruling.tried and ruling.why and ruling.next_step


def test_one_default_under_two_headings_is_two_claims():
    draft = "## `page_size`\n\nThe default is 30.\n\n## `REQUEST_TIMEOUT_SECONDS`\n\nThe default is 30.\n"
    rulings = code_claims(Case(outline(draft), library_of(SHOP)))
    assert [each.verdict for each in rulings if draft[each.start : each.end] == "30"] == ["FAIL", "PASS"]


def test_in_a_large_source_an_absent_name_needs_a_likeness_to_fail():
    large = {**SHOP, "shop/padding.py": "".join(f"filler_{n} = {n}\n" for n in range(6000))}
    rulings = rule("Call `getUserById`. Then call `fetch_orders`.", large)
    assert [each.verdict for each in rulings.values()] == ["OPEN", "FAIL"]


def test_an_unread_file_proves_no_absence(tmp_path):
    (tmp_path / "a.py").write_text("def fetch_order(): ...\n")
    (tmp_path / "big.py").write_text("x = 1\n" * 100)
    ruling = rule("Call `getUserById`.", Library([Folder(tmp_path, max_file_bytes=100)]))["getUserById"]
    assert not ruling.certain
    assert "big.py" in ruling.why


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "def hidden_name(:\n"),
        ("a.py", "hidden_name = " + "(" * 5000),
        ("a.py", "hidden_name = " + "1+" * 20000 + "1"),
        ("a.py", "hidden_name = 9**9**9**9\nother = 1 << 10**12\n"),
        ("a.js", "const hidden_name =\n" + "[\n" * 5000 + "]\n" * 5000),
        ("a.ts", "export class { hidden_name(: }}}"),
        ("a.go", "func hidden_name( {{{"),
        ("a.proto", "message A { string hidden_name = 1;"),
        ("a.yaml", "hidden_name: 1\n" + ALIAS_BOMB),
        ("a.json", '{"hidden_name":' + "[" * 50000),
        ("a.toml", "hidden_name = [[[["),
        ("a.js", "var a=1;" * 2000 + "function hidden_name(){}"),
    ],
    ids=lambda value: value[:12],
)
def test_a_broken_or_hostile_file_neither_crashes_nor_proves_absence(path, text):
    rulings = rule("Call `hidden_name`, which waits 5 s.", {path: text, "b.py": "x = 1"})
    assert rulings["hidden_name"].verdict in ("PASS", "OPEN")


def test_a_route_in_a_file_that_does_not_parse_is_not_called_absent():
    files = {**SHOP, "shop/broken.py": '@router.get("/invoices")\ndef broken(:\n'}
    assert failed("Call `GET /v1/invoices`.", files) == []


def test_prose_sources_settle_no_name():
    assert rule("Call `fetch_order`.", {"notes.md": "`fetch_order`"})["fetch_order"].verdict == "OPEN"


def test_with_no_source_literals_are_open_and_no_parser_is_loaded():
    script = """if True:
        import sys
        from agentgate.text.blocks import outline
        from agentgate.rules.code import code_claims
        from agentgate.rules.rule import Case
        from agentgate.sources.library import Library
        draft = "Call `fetch_order` at GET /v7/users within 30 s, on day 3."
        print([(draft[r.start : r.end], r.verdict) for r in code_claims(Case(outline(draft), Library([])))])
        print([name for name in sys.modules if name.startswith(("tree_sitter", "yaml"))])"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed == "[('fetch_order', 'OPEN'), ('GET /v7/users', 'OPEN'), ('30 s', 'OPEN')]\n[]\n"


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("OrderStatus", 'shop/client.py:11: SHIPPED = "shipped"'),
        ("Client.fetch_order", "shop/client.py:20: def fetch_order"),
        ("GET /v1/users", "GET /v1/users/{user_id}"),
        ("fetchOrders", "Similar names: fetch_order."),
    ],
)
def test_the_model_can_look_up_a_definition(name, shown):
    find_definition, _ = lookup_tools(library_of(SHOP))
    assert shown in find_definition(name=name).text
