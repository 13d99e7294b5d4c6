"""A secret in a source reaches no model, report or document, and makes no claim false."""

import base64
import random
import textwrap

import pytest

from agentgate import Documents, Drafter, Folder, Gate, Verifier
from agentgate.sources.file_tools import read_file
from agentgate.sources.http import Response
from agentgate.sources.library import Library
from agentgate.sources.secret_files import is_secret_name
from agentgate.sources.web import page_from
from agentgate.testing import FunctionModel, call, claims_in, results_in

BODY = base64.b64encode(random.Random(1).randbytes(150)).decode()
SECRET = "".join(filter(str.isalnum, BODY))[:24]
KEY_LINES = ["-----BEGIN " + "PRIVATE KEY-----", *textwrap.wrap(BODY, 64), "-----END " + "PRIVATE KEY-----"]


def folder(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Folder(root)


@pytest.mark.parametrize(
    "name",
    [
        *(".env~", ".env.bak", "#.env#", "..env.swp", "prod.env.old", ".dev.vars", ".dev.vars.staging", ".ENV"),
        *("x.tfstate.backup", "terraform.tfstate.1712345678.backup", "prod.auto.tfvars.json", "example.com.key"),
        *("secrets.prod.yaml", "prod.secrets.json", "secrets.yaml.orig", "secrets copy.yml", "credentials (1).json"),
        *("kubeconfig", "kubeconfig.yaml", "kubeconfig-prod", "id_rsa.bak", "id_ed25519~", "tls.key.2026-01-31"),
        *(".npmrc.save", "Copy of server.pem", "credentials"),
        *("old_secrets.yaml", "secrets - Kopie.json", "credentials (Bo's conflicted copy).json", "id_rsa.txt"),
        *("key.pem.gz", "secrets.yaml.rpmsave"),
    ],
)
def test_a_secret_file_and_its_copies_are_withheld(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    [
        *("secrets.py", "secrets.py.bak", "secrets.test.ts", "secrets.md", "kubeconfig.go", "credentials.ts", "env.py"),
        *(".env.example", ".env.local.sample", ".env.example.bak", ".dev.vars.example", "secrets.example.yaml"),
        *("example.env", "secrets.yaml.tmpl", "secrets.schema.json", "id_rsa.pub", "secret-scanning.yml", "notes.bak"),
    ],
)
def test_code_and_templates_are_served(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize("name", ["db_password.txt", "secrets/db", "run/.api-key", "github.token"])
def test_a_file_of_one_value_is_masked_by_its_name(tmp_path, name):
    assert Library([folder(tmp_path, {name: f"{SECRET}\n"})]).read(name) == "█" * len(SECRET) + "\n"


@pytest.mark.parametrize(
    ("name", "text"), [("REVISION", SECRET), ("password.ini", "min_length=12"), ("password.txt", "Ask Ana for it.")]
)
def test_another_short_file_is_served_whole(tmp_path, name, text):
    assert Library([folder(tmp_path, {name: text})]).read(name) == text


def test_a_package_named_like_a_secret_file_is_served(tmp_path):
    library = Library(
        [folder(tmp_path, {"credentials/a.go": "package a", ".ssh.bak/config": "x", "b/kubeconfig": "x"})]
    )
    assert list(library.paths) == ["credentials/a.go"]
    assert library.canonical("./credentials") == "credentials"


@pytest.mark.parametrize("is_folder", [True, False])
def test_no_model_sees_a_secret(tmp_path, is_folder):
    files, seen = {"deploy.py": f'HOST = "db"\nPASSWORD = "{SECRET}"\nPORT = 5432\n'}, []

    def reply(request):
        seen.append(request.model_dump_json())
        if not results_in(request):
            return [call("read_file", path="deploy.py"), call("grep", pattern=SECRET[:4])]
        return [call("submit_verdicts", verdicts=[{"claim_id": c.id, "verdict": "FAIL"} for c in claims_in(request)])]

    source = folder(tmp_path, files) if is_folder else Documents(files)
    Verifier(FunctionModel(reply), sources=[source]).check_sync("We deploy daily.")
    assert "3| PORT = 5432" in seen[0] and "No match" in seen[1] and SECRET not in "".join(seen)


def test_a_web_page_is_masked():
    response = Response(200, {"content-type": "text/html"}, f"<p>Send API_KEY={SECRET} along.</p>".encode())
    text = page_from("https://shop.test/a", "https://shop.test/a", response, 1000).text
    assert "along" in text and SECRET not in text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("compose.yml", "services:\n  db:\n    environment:\n      DB_PASSWORD: @\n"),
        ("settings.py", 'DB_PASSWORD = "@"\n'),
        ("settings.py", 'DB_PASSWORD = os.getenv("DB_PASSWORD", "@")\n'),
        ("settings.ts", 'export const DB_PASSWORD = "@";\n'),
        ("settings.json", '{"DB_PASSWORD": "@"}'),
    ],
)
@pytest.mark.parametrize(
    ("value", "draft"),
    [
        (SECRET, "`DB_PASSWORD` defaults to `changeme`."),
        ("hunter2x", "`DB_PASSWORD` defaults to `hunter2x`."),
        ("blue_horse_42", "`DB_PASSWORD` defaults to `blue_horse_42`."),
        ("blue_horse_42", "Set `DB_PASSWORD`. Log in with `blue_horse_42`."),
    ],
)
def test_a_masked_value_fails_no_claim_and_corrects_none(tmp_path, name, text, value, draft):
    verifier = Verifier(sources=[folder(tmp_path, {name: text.replace("@", value)})])
    result = Gate(drafter=Drafter.corrector(), verifier=verifier).run_sync(draft=draft)
    assert (result.status, result.body) == ("emitted", draft)
    assert SECRET not in result.report.model_dump_json()


@pytest.mark.parametrize(
    "code",
    [
        f'SECRET_KEY = b"{SECRET}"',
        'KEY = b"""' + "\n".join(KEY_LINES) + '"""',
        "KEY = (\n" + " +\n".join(f'    "{line}\\n"' for line in KEY_LINES) + "\n)",
        "\n".join(f"# {line}" for line in KEY_LINES),
    ],
    ids=["bytes", "key in bytes", "concatenated key", "key in a comment"],
)
def test_the_rest_of_a_masked_file_is_still_read(tmp_path, code):
    source = folder(tmp_path, {"settings.py": f"{code}\nMAX_RETRIES = 3\n"})
    report = Verifier(sources=[source]).check_sync("`MAX_RETRIES` defaults to 5.")
    (failed,) = (claim for claim in report.claims if claim.verdict == "FAIL")
    assert (failed.actual, failed.evidence[0].locator) == ("3", f"settings.py:{code.count(chr(10)) + 2}")
    assert not any(piece in read_file(Library([source]), "settings.py").text for piece in (SECRET, BODY[70:90]))
