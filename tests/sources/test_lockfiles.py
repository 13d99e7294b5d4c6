import pytest

from agentgate.sources.documents import Documents
from agentgate.sources.library import Library
from agentgate.sources.lockfiles import Inventory

TOML = '[[package]]\nname = "other"\nversion = "1.2.3"\n\n[[package]]\nname = "left-pad"\nversion = "1.2.3"\n'
PNPM = """lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      left-pad:
        specifier: 1.2.3
        version: 1.2.3(react@18.0.0)
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("uv.lock", TOML, 7),
        ("poetry.lock", TOML, 7),
        ("pdm.lock", TOML, 7),
        ("Cargo.lock", TOML, 7),
        ("pylock.toml", TOML.replace("package", "packages"), 7),
        ("Pipfile.lock", '{"_meta": {},\n"default": {"left-pad": {\n"version": "==1.2.3"}}}', 3),
        ("requirements/prod.txt", "# left-pad==0.1\n-r a.txt\nLeft_Pad[x] == 1.2.3 ; os_name=='a' \\\n --hash=a", 3),
        ("left_pad-1.2.3.dist-info/METADATA", "Metadata-Version: 2.1\nName: left_pad\nVersion: 1.2.3\n\nName: x", 3),
        ("package-lock.json", '{"packages": {"": {},\n"node_modules/left-pad": {\n"version": "1.2.3"}}}', 3),
        ("package-lock.json", '{"dependencies": {\n"left-pad": {\n"version": "1.2.3"}}}', 3),
        ("pnpm-lock.yaml", PNPM, 7),
        ("pnpm-lock.yaml", "lockfileVersion: 5.4\ndependencies:\n  left-pad: 1.2.3_react@18.0.0\n", 3),
        ("pnpm-lock.yaml", "packages:\n  /left-pad@1.2.3:\n    dev: false\n", 2),
        ("yarn.lock", '# yarn lockfile v1\n\nleft-pad@^1.0.0, left-pad@^1.1.0:\n  version "1.2.3"\n', 4),
        ("yarn.lock", '__metadata:\n  version: 8\n\n"left-pad@npm:^1.0.0":\n  version: 1.2.3\n', 5),
        ("go.mod", "module a\n\nrequire (\n\texample.org/x/left-pad v1.2.3 // indirect\n)\n", 4),
        ("go.mod", "require example.org/left-pad v1.0.0\nreplace example.org/left-pad => example.org/f v1.2.3\n", 2),
        ("package.json", '{"name": "left-pad",\n"version": "1.2.3"}', 2),
        ("node_modules/left-pad/package.json", '{"name": "left-pad",\n"version": "1.2.3"}', 2),
        ("pyproject.toml", '[tool.poetry]\nname = "left-pad"\nversion = "1.2.3"\n', 3),
        ("Cargo.toml", '[package]\nname = "left-pad"\nversion = "1.2.3"\n', 3),
    ],
)
def test_each_file_gives_the_version_and_its_line(path, text, line, ending):
    inventory = Inventory(Library([Documents({path: text.replace("\n", ending)})]))
    (package,) = inventory.named("left-pad")
    assert (package.version, inventory.evidence(package).locator) == ("1.2.3", f"{path}:{line}")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("requirements.txt", "left-pad>=1.2.3"),
        ("requirements.txt", "left-pad==1.2.*"),
        ("package.json", '{"dependencies": {"left-pad": "1.2.3"}}'),
        ("pyproject.toml", '[project]\ndependencies = ["left-pad~=1.2.3"]'),
        ("Cargo.toml", '[dependencies]\nleft-pad = "1.2.3"'),
        ("go.mod", "require example.org/left-pad v1.2.3\nreplace example.org/left-pad => ../fork"),
    ],
)
def test_a_manifest_gives_a_name_and_no_version(path, text):
    assert [each.version for each in Inventory(Library([Documents({path: text})])).named("left-pad")] == [None]


def test_a_dynamic_version_is_read_from_the_module():
    files = {"pyproject.toml": '[project]\nname = "shop"', "src/shop/__init__.py": '\n__version__ = "3.1.0"'}
    inventory = Inventory(Library([Documents(files)]))
    assert [inventory.evidence(each).locator for each in inventory.project()] == ["src/shop/__init__.py:2"]


@pytest.mark.parametrize("text", ["<<<<<<< HEAD\n[", "[1]", '{"packages": 1}', "package = [1]", "[" * 5000])
def test_a_damaged_file_is_reported_and_gives_nothing(text):
    inventory = Inventory(Library([Documents({"uv.lock": text, "package-lock.json": text, "pnpm-lock.yaml": text})]))
    assert not inventory.by_name
    assert "package-lock.json" in inventory.unreadable


def test_sample_projects_do_not_count():
    assert not Inventory(Library([Documents({"tests/fixtures/uv.lock": TOML})])).by_name
