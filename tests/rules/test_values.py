"""Numbers, defaults and enum values, against a source too large to be taken for the draft's whole subject."""

import textwrap

import pytest

from agentgate.rules import Case
from agentgate.rules.builtin import RULES
from agentgate.rules.code import code_claims
from agentgate.rules.dependencies import runtimes
from agentgate.sources.documents import Documents
from agentgate.sources.library import Library
from agentgate.text.blocks import outline

FILES = {
    "kiln/padding.py": "".join(f"filler_{n} = {n}\n" for n in range(6000)),
    "kiln/oven.py": """
        from datetime import timedelta
        from enum import Enum

        MAX_RETRIES = 3
        DEFAULT_SOAK_TIME = 20 * 60
        DEFAULT_RESULT_TTL = 365 * 24 * 3600

        class ExportFormat(Enum):
            JSON_LINES = "json"
            SHEET = "sheet"

        class Oven:
            idle_timeout = Integer(30, help="").tag(config=True)
            keep_warm = Bool(True).tag(config=True)
            cooling = Enum(["slow", "forced"], "slow", config=True)
            log_age = Integer(int(timedelta(days=2).total_seconds()))

            def __init__(self, soak_time=None, glaze="matte", tray_count=None, **options):
                self.trays = 6 if tray_count is None else tray_count
                self.vent_size = options.pop("vent_size", 4 * 1024)

            def search(self, limit=10): ...
        """,
    "kiln/config.py": """
        SECTIONS = Section(burner=Section(ramp_rate=Option(4, type="int"), default_hold=Option(9)))
        ROWS = (Setting("allow_reheat", False, "Reheat"), Setting("shelf_limit", 12, "Shelves"))
        define("listen_port", default=7070)
        parser.add_argument("--draught", choices=["up", "down", "cross"], default="up")

        class FanSpeed(Setting):
            name = "fan_speed"
            cli = ["--fan"]
            default = 900
        """,
    "kiln/settings/vent.py": "class VentSettings(BaseSettings):\n    open_limit: int = Field(default=7)\n",
    "lib/probe.js": """
        function probe(options) {
          const { probeDepth: depth = 7 } = options
          widen('probeWidth' in options ? options.probeWidth : 7)
          sample(options.sampleWindow ?? 2500)
          const total = (options.extraDelay || 0) + 1
        }
        """,
    "lib/probe.d.ts": """
        interface ProbeOptions {
          /** @default 250 */
          settleDelay?: number
          /** @default 9000 */
          sampleWindow?: number
        }
        """,
    "pyproject.toml": '[project]\nname = "kiln"\nversion = "1.0.0"\nrequires-python = ">=3.10"\n',
}
LIBRARY = Library([Documents({path: textwrap.dedent(text) for path, text in FILES.items()})])


def said(draft, quote, rule=code_claims, library=LIBRARY):
    rulings = [each for each in rule(Case(outline(draft), library)) if draft[each.start : each.end] == quote]
    return next(((each.verdict, each.actual) for each in rulings), (None, None))


@pytest.mark.parametrize(
    ("draft", "wrong", "right"),
    [
        ("`idle_timeout` defaults to {}.", "60", "30"),
        ("`log_age` defaults to {}.", "7 days", "2 days"),
        ("`soak_time` defaults to {}.", "10 minutes", "20 minutes"),
        ("`tray_count` defaults to {}.", "8", "6"),
        ("`vent_size` defaults to {}.", "1024", "4096"),
        ("`burner_ramp_rate` defaults to {}.", "1", "4"),
        ("`shelf_limit` defaults to {}.", "10", "12"),
        ("`allow_reheat` defaults to `{}`.", "True", "False"),
        ("`listen_port` defaults to {}.", "8080", "7070"),
        ("`KILN_VENT_OPEN_LIMIT` defaults to {}.", "3", "7"),
        ("`probeDepth` defaults to {}.", "3", "7"),
        ("`probeWidth` defaults to {}.", "3", "7"),
        ("`sampleWindow` defaults to 25e2, and `fan_speed` to {} by default.", "600", "900"),
        ("- `shelf_limit`, int\n\n  Default: {}. How many shelves.", "10", "12"),
        ("`burner_default_hold` defaults to {}.", "8", "9"),
        ("It stops after {} by idle_timeout.", "60 seconds", "30 seconds"),
        ("`fan_speed` defaults to {}.", "600", "900"),
        ("`--fan` defaults to {}.", "600", "900"),
        ("`sampleWindow` defaults to {}.", "5000", "2500"),
        ("`settleDelay` defaults to {}.", "100 ms", "250 ms"),
        ("`cooling` defaults to `{}`.", "forced", "slow"),
        ("It stops after {} (idle_timeout).", "60 seconds", "30 seconds"),
        ("It stops after {}, which you can change with idle_timeout.", "60 seconds", "30 seconds"),
        ("idle_timeout, which is {} unless you change it, stops the oven.", "60 seconds", "30 seconds"),
        ("`shelf_limit` is 12 and `fan_speed` is {}.", "12000", "900"),
        ("# Plan\n\n## Proposed changes\n\n`shelf_limit` defaults to {}.", "10", "12"),
        ("# Migration plan\n\nToday `shelf_limit` is {}.", "10", "12"),
        ("keep_warm is {} by default.", "false", "true"),
        ('`Oven` has a `glaze`, which is "{}" unless you say otherwise.', "gloss", "matte"),
        ("| What | Default | Ours | Field |\n|-|-|-|-|\n| Shelves | {} | 40 | shelf_limit |", "10", "12"),
        ("The defaults:\n\n- `keep_warm`: `{}`", "False", "True"),
        ("shelf_limit 控制层数，默认为 {}。", "10", "12"),
    ],
)
def test_a_value_is_compared_with_its_own_constant(draft, wrong, right):
    assert said(draft.format(wrong), wrong) in (("FAIL", right), ("FAIL", None if " " in right else right))
    assert said(draft.format(right), right) == ("PASS", None)


@pytest.mark.parametrize(
    ("draft", "wrong", "right"),
    [
        ("keep_warm is {} by default.", "off", "on"),
        ("keep_warm 默认{}。", "关闭", "开启"),
    ],
)
def test_a_value_in_words(draft, wrong, right):
    assert said(draft.format(wrong), wrong)[0] == "FAIL"
    assert said(draft.format(right), right)[0] == "PASS"


@pytest.mark.parametrize(
    ("draft", "values"),
    [
        ("It does not retry {} times.", "3 5"),
        ("`shelf_limit` is not {}.", "12 10"),
        ("The load balancer's idle timeout is {} seconds by default.", "30 60"),
        ("The default idle timeout in nginx is {} seconds.", "30 60"),
        ("`idle_timeout` is unrelated to the cache, which expires after {} seconds.", "30 60"),
        ("With an `idle_timeout` of {} seconds you'd lose heat.", "30 60"),
        ("Set the default `shelf_limit` to {}.", "12 10"),
        ("`shelf_limit` used to default to {}.", "12 10"),
        ("`vent_size` defaults to {} * 1024.", "4 8"),
        ("Start it with --fan {}.", "900 600"),
        ("The burner is {} unless allow_reheat is set.", "on off"),
        ("The wait is {} seconds shorter than `idle_timeout`.", "30 15"),
        ("With `shelf_limit` at {}, it is quicker.", "40"),
        ("A `shelf_limit` of {} works well.", "12 40"),
        ("Axios's `shelf_limit` defaults to {}.", "12 40"),
        ("`shelf_limit` 为 {} 时更快。", "12 40"),
        ("Call `Oven(max_retries={})`.", "3 5"),
        ("The default oven also works with `glaze: '{}'`.", "matte gloss"),
        ("`shelf_limit` matters; {} is a safe choice.", "12 40"),
        ("`extraDelay` defaults to {}.", "5"),
        ("`sampleWindow` defaults to {}.", "9000"),
        ("| Setting | Default | Production |\n|-|-|-|\n| shelf_limit | - | {} |", "12 10"),
    ],
)
@pytest.mark.parametrize("is_small", [False, True])
def test_a_value_of_something_else_is_never_certain(draft, values, is_small):
    files = {path: textwrap.dedent(text) for path, text in FILES.items() if "padding" not in path}
    for text in map(draft.format, values.split()):
        case = Case(outline(text), Library([Documents(files)]) if is_small else LIBRARY)
        certain = [
            each for each in code_claims(case) if RULES[code_claims].applied_to(each, case.outline, case.text).certain
        ]
        assert not [each for each in certain if each.reason in ("value_agrees", "value_differs")], text


@pytest.mark.parametrize(
    "draft",
    [
        "Set `shelf_limit` to 40 (the default is 12).",
        "Set `shelf_limit` to 40 (default 12).",
        "Set `shelf_limit` to 40, the default is 12.",
        "Raise `shelf_limit` (default 12) to 40.",
        "`shelf_limit` defaults to 12. In the staging environment `shelf_limit` is 40.",
        "`shelf_limit` is 12. We recommend:\n\n- `shelf_limit`: 40",
        "把 shelf_limit 设为 40（默认12）。",
        "## Our cluster\n\n| Name | Value |\n|-|-|\n| shelf_limit | 40 |\n\n## Library\n\n`shelf_limit` is 12.",
    ],
)
def test_a_chosen_value_beside_the_default(draft):
    rulings = code_claims(Case(outline(draft), LIBRARY))
    assert [draft[each.start : each.end] for each in rulings if each.reason.startswith("value_a")] == ["12"]
    assert said(draft.replace("12", "10"), "10")[0] == "FAIL"
    assert all(each.verdict != "FAIL" for each in code_claims(Case(outline(draft), LIBRARY)))


def test_an_owner_with_a_nameless_member():
    library = Library([Documents({"a.js": "function Probe({ depth = 2 }) {}"})])
    assert said("`Probe` gives up after 5 seconds.", "5 seconds", library=library)[0] == "OPEN"


@pytest.mark.parametrize(
    ("draft", "wrong"),
    [
        ("`Oven.cooling` is `slow` or `{}`.", "fast"),
        ("`--draught` takes `up`, `down` or `{}`.", "side"),
        ("Use Oven.cooling: '{}' there.", "matte"),
    ],
)
def test_choices_are_closed(draft, wrong):
    assert said(draft.format(wrong), wrong)[0] == "FAIL"


@pytest.mark.parametrize(
    ("draft", "version", "expected"),
    [
        ("Kiln requires Python 3.9 or later.", "3.9", ("FAIL", "3.10")),
        ("It needs Python 3.12+.", "3.12", ("FAIL", "3.10")),
        ("kiln 1.0.0 (Python 3.10+)", "3.10", ("PASS", None)),
        ("要求 Python 3.8 及以上。", "3.8", ("FAIL", "3.10")),
        ("Kiln supports Python 3.12.", "3.12", (None, None)),
        ("Django requires Python 3.12.", "3.12", (None, None)),
        ("Kiln no longer supports Python 3.8.", "3.8", (None, None)),
        ("Kiln requires Node 18.", "18", (None, None)),
    ],
)
def test_the_oldest_python(draft, version, expected):
    assert said(draft, version, runtimes) == expected


def test_the_oldest_node():
    library = Library([Documents({"package.json": '{"name": "a", "version": "1.0.0", "engines": {"node": ">=20.1"}}'})])
    assert said("Requires Node.js >= 18.", "18", runtimes, library) == ("FAIL", "20.1")
    assert said("Requires Node 20 or newer.", "20", runtimes, library) == ("PASS", None)
