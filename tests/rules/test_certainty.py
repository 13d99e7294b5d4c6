"""What is certain, what is a suspicion, and what each does to a draft."""

import json

import pytest

from agentgate import Decision, Documents, Drafter, Gate, UsageError, Verifier
from agentgate.cli import main
from agentgate.render import render

SHOP = {
    "shop/__init__.py": "",
    "shop/orders.py": "MAX_RETRIES = 3\n\n\ndef fetch_order(order_id, *, fresh=False): ...\n",
    "requirements.txt": "httpx==0.28.1\n",
    "package.json": '{"name": "web", "scripts": {"build": "tsc", "test:unit": "vitest"}}',
    "Makefile": "FLAGS := -q\n\n.PHONY: lint\nlint check: deps\n\truff .\n",
    "terms.md": "Refunds are accepted within 30 days.\n\n| Item | Amount (in thousands) |\n|-|-|\n| Budget | $250 |\n",
}
INVENTED = "Then `purge_every_invoice()` runs."


def verifier(files=SHOP, **options):
    return Verifier(sources=[Documents(files)], **options)


def verdict(draft, quote, files=SHOP):
    return {claim.quote: claim.verdict for claim in verifier(files).check_sync(draft).claims}.get(quote)


def correct(draft, **options):
    return Gate(drafter=Drafter.corrector(), verifier=verifier(**options)).run_sync(draft=draft)


@pytest.mark.parametrize(
    ("draft", "quote"),
    [
        ("Load it with `fetchOrder`.", "fetchOrder"),
        ("`MAX_RETRIES` defaults to 5.", "5"),
        ("| Name | Type | Default |\n|-|-|-|\n| `MAX_RETRIES` | `int \\| None` | 5 |", "5"),
        ("`fetchOrder` is the loader.", "fetchOrder"),
        ("`MAX_RETRIES` is 5.", "5"),
        ("We pin httpx 0.27.0.", "0.27.0"),
        ("```python\nfrom shop.orders import load_order\n```", "load_order"),
        ("```python\nfrom shop.orders import fetch_order\nfetch_order(1, cached=True)\n```", "cached"),
        ("```sh\nnpm run test:smoke\n```", "test:smoke"),
        ("Run `make deploy`.", "deploy"),
    ],
)
def test_a_closed_scope_in_plain_words_is_certain(draft, quote):
    assert verdict(draft, quote) == "FAIL"


@pytest.mark.parametrize(
    "draft",
    [
        "I could not find `fetchOrder`.",
        "Is it `fetchOrder`?",
        "If it were `fetchOrder`, it would break.",
        "Ich konnte `fetchOrder` nicht finden.",
        "没找到 `fetchOrder`。",
        "That is Axios's `fetchOrder`.",
        "# Guide\n\n## Renamed in 2.0\n\n- `fetchOrder`",
        "Do not write this:\n\n```python\nfrom shop.orders import load_order\n```",
        "Add this test:\n\n```python\nfrom shop.orders import load_order\n```",
        "```python\n# before\nfrom shop.orders import load_order\n```",
        "A `MAX_RETRIES` of 5 is too many.",
        "It retries 5 times.",
        "Refunds are accepted within 60 days.",
        "The budget is $250,000.",
        "Load it with `fetch_orders`.",
        "```sh\ncd other && npm run dev\n```",
        "```sh\npip install httpx==0.27.0\n```",
        "The accent is #217e64.",
        "`fetchOrder` is undefined.",
        "I searched for `fetchOrder`.",
        "Nothing is called `fetchOrder`.",
        "Calling `fetchOrder` raises `NameError`.",
        "| JavaScript | Python |\n|-|-|\n| `fetchOrder` | `fetch_order` |",
        "- [ ] Expose `fetchOrder` to the frontend",
        "```python\ntry:\n    from shop.orders import load_order\nexcept ImportError:\n    pass\n```",
        "```python\nfrom shop.orders import load_order\n```\n\nThis fails.",
        "In production, `MAX_RETRIES` is 5.",
        "The README says `MAX_RETRIES` defaults to 5.",
        "httpx 0.27.0 has a known bug.",
        INVENTED,
    ],
)
def test_what_needs_a_reader_is_neither_failed_nor_rewritten(draft):
    result = correct(draft)
    assert (result.report.draft.text, result.report.error) == (draft, None)
    assert "FAIL" not in {claim.verdict for claim in result.report.claims}


@pytest.mark.parametrize(
    ("draft", "quote", "expected"),
    [
        ("Refunds are accepted **within 30 days**!", "30 days", "PASS"),
        ("Refunds are not accepted within 30 days.", "30 days", "UNVERIFIABLE"),
        ("The budget is $250.", "250", "UNVERIFIABLE"),
        ("| Item | Amount |\n|-|-|\n| Budget | $250 |", "250", "UNVERIFIABLE"),
        ("`MAX_RETRIES` defaults to 3.", "3", "PASS"),
        ("Is the default of `MAX_RETRIES` 3?", "3", "UNVERIFIABLE"),
        ("Run `npm run build`, then `make check`.", "check", "PASS"),
        ("Run `make -C docs html`.", "html", None),
        ("They make sense.", "sense", None),
    ],
)
def test_a_pass_is_held_to_the_same_standard(draft, quote, expected):
    assert verdict(draft, quote) == expected


@pytest.mark.parametrize("makefile", ["include more.mk\n", "%:\n\tsphinx $@\n", "$(TASKS):\n\trun\n"])
def test_a_makefile_that_computes_its_targets_is_no_closed_scope(makefile):
    assert verdict("Run `make deploy`.", "deploy", SHOP | {"Makefile": makefile}) is None


def test_the_footer_lists_each_correction():
    footer = correct("Load it with `fetchOrder`.\n\n`MAX_RETRIES` defaults to 5.").footer
    assert '- "fetchOrder" (line 1) became "fetch_order".\n- "5" (line 3) became "3".\n' in footer


def test_a_person_can_take_the_value_that_a_suspicion_offers():
    gate = Gate(drafter=Drafter.corrector(), verifier=verifier())
    result = gate.run_sync(draft="It retries 5 times.")
    (claim,) = result.report.claims
    assert (
        gate.resume_sync(result, [Decision.replace(claim.id, claim.actual, by="editor")]).body == "It retries 3 times."
    )


def test_a_gate_that_only_warns_says_so_in_the_footer_and_resumes_no_stricter_run():
    assert 'Suspected, and not settled:\n\n- "purge_every_invoice"' in correct(INVENTED, suspicions="warn").footer
    with pytest.raises(UsageError, match="suspicions that block"):
        Gate(drafter=Drafter.corrector(), verifier=verifier(suspicions="warn")).resume_sync(correct(INVENTED))
    with pytest.raises(UsageError, match="block"):
        verifier(suspicions="ignore")


@pytest.mark.parametrize("name", ["table", "markdown", "html", "github", "sarif", "json"])
def test_every_format_lists_a_warning_before_what_is_unverifiable(name):
    report = verifier(suspicions="warn").check_sync(f"It answers in 200 ms. {INVENTED}")
    text = render(report, name)
    assert (report.status, "SUSPECTED" in text) == ("passed", True)
    if name in ("table", "markdown", "github"):
        assert text.index("purge_every_invoice") < text.index("200 ms")
    if name == "sarif":
        assert json.loads(text)["runs"][0]["results"][0]["level"] == "warning"


@pytest.mark.parametrize(
    ("command", "code"),
    [("check", 0), ("check --suspicions block", 1), ("run --draft", 1), ("run --suspicions warn --draft", 0)],
)
def test_only_check_warns_by_default(tmp_path, monkeypatch, command, code):
    (tmp_path / "orders.py").write_text(SHOP["shop/orders.py"])
    (tmp_path / "plan.md").write_text(INVENTED)
    monkeypatch.chdir(tmp_path)
    assert main([*command.split(), "plan.md", "--source", "orders.py", "--no-store"]) == code


@pytest.mark.parametrize(
    ("draft", "code", "outcome"),
    [
        ("Call `Cart.empty_all()`.", "", "FAIL"),
        ("Call {meth}`Cart.empty_all`.", "", "SUSPECTED"),
        ("Call `Cart.empty_all()`.", "    def extend(self, name, value):\n        setattr(self, name, value)\n", None),
    ],
)
def test_a_member_that_a_manual_or_a_plugin_may_add_is_no_fail(draft, code, outcome):
    report = verifier({"cart.py": f"class Cart:\n    def add_item(self): ...\n{code}"}).check_sync(draft)
    (claim,) = report.claims
    assert claim.verdict == outcome if outcome else claim.verdict != "FAIL"


def test_a_script_may_be_the_readers_own_where_the_draft_imports_the_package():
    assert verdict("```js\nimport web from 'web'\n```\n\n```sh\nnpm run seed\n```", "seed") == "SUSPECTED"


@pytest.mark.parametrize("field", ["grade: Grade | None", "Claim.grade: Grade", "grade: str"])
def test_a_fields_type_is_none_of_its_values(field):
    code = 'from typing import Literal\n\nGrade = Literal["quoted", "computed"]\n\n\nclass Claim:\n    grade: Grade\n'
    assert verifier({"claims.py": code}).check_sync(f"The field is `{field}`.").status == "passed"


@pytest.mark.parametrize(
    ("draft", "status"),
    [
        ("I added `cancel_order`.", "blocked"),
        ("Shall I add `cancel_order`?", "passed"),
        ("I couldn't find `cancel_order`.", "passed"),
        ("Next I can add `cancel_order` if you like.", "passed"),
        ("要我添加 `cancel_order` 吗？", "passed"),
    ],
)
def test_a_name_that_is_denied_or_asked_about_need_not_exist(draft, status):
    source = Documents({"shop.py": "def get_order(order_id):\n    pass\n"})
    assert Verifier(sources=[source]).check_sync(draft).status == status


LIMITS = {"a.py": "MAX_SIZE = 1024\nMODE = 0o644\nMAX_ROWS = 10000\ndef fetch_order(): ...\n"}


@pytest.mark.parametrize(
    ("files", "draft"),
    [
        (LIMITS, "`MAX_SIZE` defaults to 2¹⁰."),
        (LIMITS, "`MAX_SIZE` defaults to 2<sup>10</sup>."),
        (LIMITS, "`MODE` defaults to 0644."),
        (LIMITS, "`MAX_ROWS` defaults to 10.000."),
        (LIMITS, "The ticket claims that `MAX_SIZE` defaults to 5."),
        (LIMITS, "> `MAX_SIZE` defaults to 5."),
        (LIMITS, "The model hallucinated `fetchOrder`."),
        (LIMITS, "```python\ndef load_order(): ...\n```\n\nThen:\n\n```python\nfrom a import load_order\n```"),
        ({"m.proto": "message O { int32 order_id = 1; }\n"}, "The JSON has `orderId`."),
        ({"m.rs": '#[serde(rename_all = "camelCase")]\nstruct O { order_id: u32 }\n'}, "The JSON has `orderId`."),
        ({"s.py": 'def send(sep="|"): ...\n'}, '| Parameter | Default |\n|---|---|\n| `sep` | `"\\|"` |\n'),
    ],
)
def test_what_may_be_true_gets_no_fail(files, draft):
    assert "FAIL" not in {each.verdict for each in Verifier(sources=[Documents(files)]).check_sync(draft).claims}


@pytest.mark.parametrize("source", ["The laser emits 5 mW.", "The laser emits 5 MW?"])
def test_a_sentence_in_another_case_or_as_a_question_proves_no_figure(source):
    report = Verifier(sources=[Documents({"a.md": source})]).check_sync("The laser emits 5 MW.")
    assert "PASS" not in {each.verdict for each in report.claims}


def test_an_object_that_a_function_passes_on_proves_no_default():
    scan = "function scan(root, opts) {\n  const options = { alwaysStat: true, ...opts }\n  walk(root, options)\n}\n"
    draft = "- `alwaysStat` (default: `false`). Always pass the stats."
    assert verdict(draft, "false", {"scan.js": scan}) == "SUSPECTED"
    assert verdict(draft, "false", {"scan.js": "export const DEFAULTS = { alwaysStat: true }\n"}) == "FAIL"


@pytest.mark.parametrize(
    ("files", "draft"),
    [
        ({"requirements.txt": "trustme==1.0\n"}, "Use the trustme_ library."),
        (
            {
                "package.json": '{"name": "up", "keywords": ["form-data", "formdata"]}',
                "up.js": "export function up() {}",
            },
            "It handles `multipart/form-data`.",
        ),
        (
            {"sql/__init__.py": "class Function:\n    def __getattr__(self, name): ...\n    def over(self): ...\n"},
            "```python\nfrom sql import Function\nFunction().jsonb_typeof()\n```",
        ),
    ],
    ids=["a reference's mark", "a manifest's keywords", "a class that has every member"],
)
def test_what_only_looks_like_a_wrong_name_is_no_suspicion(files, draft):
    assert [claim.quote for claim in verifier(files).check_sync(draft).claims if claim.failed] == []


KILN = {
    "kiln/__init__.py": "def fire(heat=1, quick=False): ...\n\n\nclass Pair:\n    left = right = 0\n",
    "kiln/multidict.py": "class MultiDict: ...\n\n\nclass HttpRequest: ...\n",
    "kiln/padding.py": "".join(f"filler_{n} = {n}\n" for n in range(6000)),
    "kiln/pack.py": "def pack(jobs=4): ...\n",
    "package.json": '{"name": "socks", "version": "2.8.1", "types": "index.d.ts"}',
    "index.d.ts": "export function quote(text: string): string\nexport interface Jar { priority: 'low' | 'high' }\n",
}


@pytest.mark.parametrize(
    "draft",
    [
        "```\nkiln.fire -> [your function] -> ... -> kiln.whatever\n```",
        '```\n{% module kiln.fire("entry.html", show_all=True) %}\n```',
        "```python\nkiln.fire(heat: int=1, quick: bool=False)\n```",
        "```python\nfrom kiln import Pair\nsender, receiver = Pair()\nreceiver.clone()\n```",
        "### socks.quote(text, options = {})",
        "It parses a `tornado.httpserver.HTTPRequest`.",
        "- `jobs` The most entries to extract at one time. Default 16.",
        "| Socks Version | TCP |\n|-|-|\n| SOCKS v5 | yes |",
        "The script compares the current build with `socks@2.7.0`.",
        "It sets the `priority` `Set-Cookie` attribute.",
    ],
)
def test_what_names_no_scope_is_not_certain(draft):
    assert [claim.quote for claim in verifier(KILN).check_sync(draft).claims if claim.verdict == "FAIL"] == []


@pytest.mark.parametrize(
    ("draft", "quote"),
    [
        ("```\n>>> kiln.fire(\n...     show_all=True)\n<Fired at 0x1>\n```", "show_all"),
        ("```python\nif hot:\n    with kiln.whatever() as oven:\n        pass\n```", "kiln.whatever"),
        ("```\n$ python\nkiln.whatever()\n```", "kiln.whatever"),
        ("`Pair.left` defaults to 16.", "16"),
        ("We use socks 2.7.0.", "2.7.0"),
    ],
)
def test_code_that_parses_and_a_named_owner_stay_certain(draft, quote):
    assert verdict(draft, quote, KILN) == "FAIL"


def test_a_class_is_not_corrected_to_its_module():
    (claim,) = verifier(KILN).check_sync("Wrap it in `kiln.MultiDict`.").claims
    assert (claim.reason, claim.actual) == ("wrong_owner", None)


def test_a_name_set_against_the_right_one_on_its_owner_is_not_certain():
    assert verdict("- `fetchOrder` - convert to using `orders.fetch_order`", "fetchOrder") == "SUSPECTED"


DYNAMIC = {
    **KILN,
    "kiln/limits.py": "SOFT = 1\nglobals().update(dict.fromkeys(['HARD_LIMIT'], 2))\n",
    "kiln/lazy.py": "import sys\n\nSOFT = 1\nsys.modules[__name__] = object()\n",
    "kiln/rows.py": "class Rows:\n    def __getitem__(self, at): ...\n    def __call__(self): ...\n    size = 1\n",
    "kiln/state.py": "from enum import Enum\n\n\nclass State(Enum):\n    IDLE = 1\n    OPEN = 2\n",
    "late/__init__.py": "def use(name):\n    import late\n    setattr(late, name, 1)\n",
    "bench.js": "const fast = new Jar({ contentMode: 'buffer' })\n",
    "index.js": "for (const key of KINDS) { exports[key] = make(key) }\n",
}


@pytest.mark.parametrize(
    "draft",
    [
        "```python\nfrom kiln.limits import HARD_LIMIT\n```",
        "```python\nfrom kiln.lazy import MultiDict\n```",
        "```python\nimport late\nlate.create_future()\n```",
        "- `contentMode` (default `utf8`)",
        "```js\nconst { ConfirmPrompt } = require('socks')\n```",
        "```python\nfrom kiln.rows import Rows\nrows = Rows()\nrows[0].all_cells()\n```",
        "```python\nfrom kiln.rows import Rows\nrows = Rows()\nrow = rows()\nrow.all_cells()\n```",
        "```\n>>> oven\nkiln.fire(heat=1, started='09:04')\n```",
        ".. image:: _static/kiln.rows.Rows.png",
        'The "outer" state machine is a `kiln.state.State`.',
    ],
)
def test_a_scope_that_is_not_all_written_down_is_not_closed(draft):
    assert [claim.quote for claim in verifier(DYNAMIC).check_sync(draft).claims if claim.verdict == "FAIL"] == []


def test_a_default_in_a_destructured_options_object_is_certain():
    files = {"scan.js": "export function scan(options) {\n  const { alwaysStat = true } = options\n}\n"}
    assert verdict("- `alwaysStat` (default: `false`).", "false", files) == "FAIL"


ADDED_ELSEWHERE = {
    **KILN,
    "kiln/cache.py": "class Cache:\n    KIND = 1\n    def __new__(cls, kind): ...\n",
    "kiln/memory.py": "class Memory:\n    def put_all(self): ...\n",
    "kiln/registry.py": "class Registry:\n    def __init__(self):\n        self.__dict__[NAME] = 1\n",
    "kiln/sessions.py": "import kiln\n\n\ndef start():\n    kiln.live_session = {}\n",
    "kiln/idle.py": "def wait(idle_interval=300, region='us-east'): ...\n",
}


@pytest.mark.parametrize(
    "draft",
    [
        "```python\nfrom kiln.cache import Cache\ncache = Cache(1)\ncache.put_all()\n```",
        "```python\nfrom kiln.registry import Registry\nregistry = Registry()\nregistry.put_all()\n```",
        "```python\nimport kiln\nkiln.live_session.pop('a')\n```",
        "- **interval** - How often `idle_interval` is checked. Default: 10",
    ],
)
def test_what_is_made_elsewhere_or_said_of_another_name_is_not_certain(draft):
    claims = verifier(ADDED_ELSEWHERE).check_sync(draft).claims
    assert [claim.quote for claim in claims if claim.verdict == "FAIL"] == []


def test_a_default_belongs_to_the_name_that_opens_the_sentence_before():
    assert verdict("The `idle_interval` option sets the pace. It defaults to 10.", "10", ADDED_ELSEWHERE) == "FAIL"


def test_emphasis_inside_quotation_marks_is_no_part_of_a_value():
    claims = verifier(ADDED_ELSEWHERE).check_sync('`region` defaults to "**us-east**".').claims
    assert [claim.quote for claim in claims if claim.failed] == []


@pytest.mark.parametrize(
    ("files", "draft"),
    [
        ({"doc/Makefile": "html:\n\ttrue\n"}, "Run `make release`."),
        ({"index.d.ts": "export function count(type: 'request' | 'error'): number\n"}, "Type: `object`"),
        (
            {
                "index.d.ts": "export interface Options { wideAs: 'bigint' | 'number' }\n",
                "index.js": "const isAuto = options.wideAs === 'auto'\n",
            },
            "`wideAs` can be `auto`.",
        ),
        (
            {"hooks.py": "from enum import Enum\n\nclass Group(Enum):\n    ON = 1\n    EXIT = 2\n\ndef go(on): ...\n"},
            "Then the `on` group runs.",
        ),
    ],
    ids=["the manifest of another folder", "a parameter's name as a word", "a declaration that lags", "a namesake"],
)
def test_a_list_that_may_be_another_is_not_certain(files, draft):
    assert [claim.quote for claim in verifier(files).check_sync(draft).claims if claim.verdict == "FAIL"] == []
