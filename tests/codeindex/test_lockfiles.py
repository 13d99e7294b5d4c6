import json

import pytest

from agentgate import Documents
from agentgate.codeindex.lockfiles import Inventory, folder_of
from agentgate.sources.library import Library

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
        ("requirements.txt", "left-pad>=1,==1.2.3  # via a", 1),
        ("requirements.txt", "left-pad (==1.2.3) --hash=sha256:a", 1),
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
        ("requirements.txt", "left-pad>=1.2.*"),
        ("requirements.txt", "left-pad @ https://example.org/left-pad.zip#sha256=a"),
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


def in_use(files, name):
    """The versions that decide, each with the folder that it holds for. Its evidence must show it."""
    inventory = Inventory(Library([Documents(files)]))
    assert not inventory.unreadable
    locked = [each for each in inventory.named(name) if each.standing == "locked" and each.version]
    assert all(each.version in inventory.evidence(each).quote for each in locked)
    return sorted((folder_of(each), each.version) for each in locked)


def manifest(**fields):
    return json.dumps(fields, indent=1)


# The same project, laid out as npm 11, Yarn 1 and Yarn 4 lock it. Only `debug` asks for ms 2.0.0.
ROOT = {
    "dependencies": {"debug": "2.6.9", "vite": "npm:rolldown-vite@^7.0.0", "ms-old": "npm:ms@0.7.0", "ms": "^2.1.0"}
}
API, WEB = {"devDependencies": {"ms": "^2.1.0"}}, {"dependencies": {"ms": "1.0.0", "api": "*"}}
MANIFESTS = {
    "package.json": manifest(workspaces=["./packages/*", "!packages/old"], **ROOT),
    "packages/api/package.json": manifest(**API),
    "packages/web/package.json": manifest(**WEB),
    "packages/old/package.json": manifest(dependencies={"ms": "2.0.0"}),
    "packages/web/demo/package.json": manifest(dependencies={"ms": "2.0.0"}),
}
NPM = {
    "": ROOT,
    "node_modules/api": {"resolved": "packages/api", "link": True},
    "node_modules/debug": {"version": "2.6.9"},
    "node_modules/debug/node_modules/ms": {"version": "2.0.0"},
    "node_modules/ms": {"version": "2.1.3"},
    "node_modules/ms-old": {"name": "ms", "version": "0.7.0"},
    "node_modules/vite": {"name": "rolldown-vite", "version": "7.1.14"},
    "packages/api": API,
    "packages/web": WEB,
    "packages/web/node_modules/ms": {"version": "1.0.0"},
}
NPM_1 = {
    "api": {"version": "file:packages/api", "requires": {"ms": "^2.1.0"}},
    "ms": {"version": "2.1.3"},
    "ms-old": {"version": "npm:ms@0.7.0"},
    "vite": {"version": "npm:rolldown-vite@7.1.14"},
    "web": {"version": "file:packages/web", "requires": {"ms": "1.0.0"}, "dependencies": {"ms": {"version": "1.0.0"}}},
}
YARN_1 = """# yarn lockfile v1

debug@2.6.9:
  version "2.6.9"
  dependencies:
    ms "2.0.0"

"ms-old@npm:ms@0.7.0":
  version "0.7.0"

ms@1.0.0:
  version "1.0.0"

ms@2.0.0:
  version "2.0.0"

"ms-cjs@npm:ms@^2.1.0", ms@^2.1.0, "ms@>= 2.1.1 < 3":
  version "2.1.3"

vite@^7.0.0, "vite@npm:rolldown-vite@^7.0.0":
  version "7.1.14"
"""
YARN_4 = """__metadata:
  version: 10

"api@npm:*, api@workspace:packages/api":
  version: 0.0.0-use.local
  resolution: "api@workspace:packages/api"
  dependencies:
    ms: "npm:^2.1.0"

"ms-old@npm:ms@0.7.0":
  version: 0.7.0

"ms@npm:1.0.0":
  version: 1.0.0

"ms@npm:2.0.0":
  version: 2.0.0

"ms@npm:^2.1.0, ms@npm:^2.1.1":
  version: 2.1.3

"shop@workspace:.":
  version: 0.0.0-use.local
  resolution: "shop@workspace:."
  dependencies:
    ms: "npm:^2.1.0"
    ms-old: "npm:ms@0.7.0"
    vite: "npm:rolldown-vite@^7.0.0"

"vite@npm:rolldown-vite@^7.0.0":
  version: 7.1.14
  resolution: "rolldown-vite@npm:7.1.14"

"web@workspace:^, web@workspace:packages/web":
  version: 0.0.0-use.local
  resolution: "web@workspace:packages/web"
  dependencies:
    api: "npm:*"
    ms: "npm:1.0.0"
  peerDependencies:
    ms: "*"
"""
PNPM_9 = """importers:
  .:
    dependencies:
      ms:
        version: 2.1.3
      ms-old:
        version: ms@0.7.0
      vite:
        version: rolldown-vite@7.1.14(esbuild@0.25.0)
  packages/api:
    devDependencies:
      ms:
        version: 2.1.3
  packages/web:
    dependencies:
      api:
        version: link:../api
      ms:
        version: 1.0.0
"""
LOCKS = {
    "npm": {"package-lock.json": manifest(packages=NPM)},
    "npm-1": {"package-lock.json": manifest(dependencies=NPM_1)},
    "yarn-1": {"yarn.lock": YARN_1},
    "yarn-1-crlf": {"yarn.lock": YARN_1.replace("\n", "\r\n")},
    "yarn-4": {"yarn.lock": YARN_4},
    "yarn-4-crlf": {"yarn.lock": YARN_4.replace("\n", "\r\n")},
    "pnpm": {"pnpm-lock.yaml": PNPM_9},
}


@pytest.mark.parametrize("lock", LOCKS.values(), ids=LOCKS)
def test_each_workspace_has_the_copy_that_it_asks_for(lock):
    assert in_use(MANIFESTS | lock, "ms") == [("", "2.1.3"), ("packages/api", "2.1.3"), ("packages/web", "1.0.0")]


@pytest.mark.parametrize("lock", LOCKS.values(), ids=LOCKS)
def test_an_alias_is_recorded_as_the_package_that_it_installs(lock):
    assert in_use(MANIFESTS | lock, "rolldown-vite") == [("", "7.1.14")]
    assert not Inventory(Library([Documents(MANIFESTS | lock)])).named("vite")


def test_a_hoisted_copy_that_no_workspace_asks_for_does_not_decide():
    packages = {
        "apps/web": WEB,
        "node_modules/ms": {"version": "2.0.0"},
        "apps/web/node_modules/ms": {"version": "1.0.0"},
    }
    assert in_use({"package-lock.json": manifest(packages=packages)}, "ms") == [("apps/web", "1.0.0")]


@pytest.mark.parametrize("beside", [{}, {"package.json": manifest(dependencies={"ms": "^3.0.0"})}])
def test_any_yarn_copy_may_be_meant_if_no_range_leads_to_one(beside):
    assert {"1.0.0", "2.0.0", "2.1.3"} <= {version for _, version in in_use({"yarn.lock": YARN_1} | beside, "ms")}


def crate(name, version, *dependencies, is_own=False):
    source = "" if is_own else 'source = "registry+https://example.org/index"\n'
    return f'[[package]]\nname = "{name}"\nversion = "{version}"\n{source}dependencies = {list(dependencies)}\n\n'


def test_each_crate_of_a_workspace_has_its_own_copy_and_may_inherit_its_version():
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n\n[workspace.package]\nversion = "2.0.0"\n',
        "crates/api/Cargo.toml": '[package]\nname = "shop-api"\nversion.workspace = true\n',
        "crates/jobs/Cargo.toml": '[package]\nname = "shop-jobs"\n[dependencies]\ndice = { package = "rand" }\n',
        "Cargo.lock": crate("noise", "1.0.0", "rand 0.7.3")
        + "".join(crate("rand", version) for version in ("0.7.3", "0.8.5", "0.9.0"))
        + crate("shop-api", "2.0.0", "noise", "rand 0.8.5", is_own=True)
        + crate("shop-jobs", "0.0.0", "rand 0.9.0", is_own=True),
    }
    assert in_use(files, "rand") == [("crates/api", "0.8.5"), ("crates/jobs", "0.9.0")]
    inventory = Inventory(Library([Documents(files)]))
    assert [(folder_of(each), inventory.evidence(each).locator) for each in inventory.project()] == [
        ("crates/api", "Cargo.toml:5")
    ]
    assert not inventory.named("dice")


def go_workspace(a, b="", work=""):
    files = {"a/go.mod": f"module x/a\n{a}", "b/go.mod": f"module x/b\n{b}", "go.work": f"use (\n./a\n./b\n)\n{work}"}
    return files | {"apart/go.mod": "module x/apart\nrequire x/lib v0.1.0\n"}


@pytest.mark.parametrize(
    ("a", "b", "work", "version"),
    [
        ("replace x/lib v1.2.0 => x/lib v1.1.0\nreplace x/lib => x/lib v1.4.0", "", "", "1.1.0"),
        ("replace x/lib => x/lib v1.4.0\nreplace x/lib v1.2.0 => x/lib v1.1.0", "", "", "1.1.0"),
        ("replace x/lib v1.2.0 => x/lib v1.1.0", "", "replace x/lib => x/lib v1.3.0", "1.3.0"),
        ("replace x/lib => x/lib v1.1.0", "", "replace x/lib v1.0.0 => x/lib v1.3.0", "1.1.0"),
        ("", "replace x/lib => x/lib v1.1.0", "", "1.1.0"),
        ("", "require x/lib v1.10.0", "", "1.10.0"),
        ("", "require x/lib v1.2.0-rc.1", "", "1.2.0"),
        ("replace x/lib v1.2.0 => x/lib v1.1.0", "require x/lib v1.3.0", "", "1.3.0"),
        ("", "", "replace x/lib => ../lib", None),
    ],
)
def test_go_builds_what_the_workspace_selects_and_replaces(a, b, work, version):
    found = dict(in_use(go_workspace(f"require x/lib v1.2.0\n{a}", b, work), "lib"))
    assert (found.get("a"), found["apart"]) == (version, "0.1.0")


def test_a_module_of_the_go_workspace_has_no_released_version():
    assert in_use(go_workspace("require x/b v1.0.0"), "x/b") == []


def test_go_replacements_that_conflict_are_reported():
    files = go_workspace("require x/lib v1.2.0\nreplace x/lib => x/lib v1.3.0", "replace x/lib => x/lib v1.1.0")
    assert "different ways" in Inventory(Library([Documents(files)])).unreadable["a/go.mod"]


@pytest.mark.parametrize(
    ("path", "beside"),
    [
        ("constraints.txt", {"requirements.txt": "httpx"}),
        ("requirements/constraints-3.12.txt", {"pyproject.toml": '[project]\ndependencies = ["HTTPX>=0"]'}),
        ("pins.txt", {"requirements.txt": "-c pins.txt\nhttpx"}),
        ("requirements/pins.txt", {"requirements/base.txt": "--constraint=pins.txt\nhttpx"}),
        ("shared/pins.txt", {"api/requirements.txt": "-c ../shared/pins.txt\nhttpx"}),
        ("api/constraints.txt", {"api/requirements.txt": "httpx", "web/requirements.txt": "django"}),
    ],
)
def test_a_constraint_pins_only_what_is_required(path, beside):
    files = {path: "Django==4.2.1\nhttpx==0.28.1\n"} | beside
    assert [version for _, version in in_use(files, "httpx")] == ["0.28.1"]
    assert path not in [each.path for each in Inventory(Library([Documents(files)])).named("django")]


@pytest.mark.parametrize(
    "files",
    [
        {"constraints.txt": "Django==4.2.1", "requirements.txt": "-r constraints.txt"},
        {"requirements.txt": "Django==4.2.1", "requirements-dev.txt": "-c requirements.txt\npytest"},
    ],
)
def test_a_file_that_is_installed_too_is_no_mere_constraint(files):
    assert in_use(files, "django") == [("", "4.2.1")]
