"""Flags belong to their command, and methods to their route, however the draft puts them together."""

import pytest

from tests.rules.test_code import failed, rule

CLICK = {
    "pyproject.toml": '[project.scripts]\nsite = "site_tool:cli"\n',
    "site_tool.py": """
        import click

        strictness = click.option("--strict")

        @click.group()
        @click.option("--verbose")
        def cli(): ...

        @cli.command(name="serve")
        @click.option("--port")
        def serve_command(port): ...

        @cli.command()
        @click.option("--out-dir")
        @strictness
        def build(out_dir): ...
        """,
}
ARGPARSE = {
    "pyproject.toml": CLICK["pyproject.toml"],
    "site_tool.py": """
        def main():
            parser = argparse.ArgumentParser()
            parser.add_argument("--verbose")
            commands = parser.add_subparsers()
            each = commands.add_parser("serve")
            each.add_argument("--port")
            each = commands.add_parser("build")
            each.add_argument(
                "--out-dir", help="where (if anywhere)"
            )
            each.add_argument("--strict")
        """,
}
COMMANDER = {
    "package.json": '{"bin": {"site": "cli.js"}}',
    "cli.js": """
        program.option('--verbose')
        program.parse(process.argv.includes('--port'))
        program.command('serve [dir]')
          .option('-p --port <n>')
          .action(serve)
        program.command('build')
          .option('--out-dir <dir>')
          .option('--strict')
          .action(build)
        """,
}
COBRA = {
    "site/main.go": """
        package main
        var serveCmd = &cobra.Command{Use: "serve"}
        var buildCmd = &cobra.Command{Use: "build"}
        func init() {
            rootCmd.PersistentFlags().Bool("verbose", false, "")
            serveCmd.Flags().Int("port", 80, "")
            buildCmd.Flags().String("out-dir", "", "")
            buildCmd.Flags().Bool("strict", false, "")
        }
        """
}
WORDINGS = [
    "Run `site {command} {flag}`.",
    "Run site {command} {flag} first.",
    "```\n$ site {command} \\\n    {flag}\n```",
    "Pass `{flag}` to `site {command}`.",
    "The {command} command takes {flag}.",
    "| Flag | Command |\n|-|-|\n| {flag} | `{command}` |",
    "运行site {command}时加上{flag}。",
]


@pytest.mark.parametrize("files", [CLICK, ARGPARSE, COMMANDER, COBRA], ids=["click", "argparse", "commander", "cobra"])
@pytest.mark.parametrize("wording", WORDINGS)
def test_a_real_flag_never_fails_nor_passes_on_another_commands_line(files, wording):
    given = [
        ("serve", "--port"),
        ("build", "--strict"),
        ("serve", "--verbose"),
        ("build", "--port"),
        ("serve", "--strict"),
    ]
    verdicts = [rule(wording.format(command=command, flag=flag), files)[flag].verdict for command, flag in given]
    assert "FAIL" not in verdicts
    assert "PASS" not in verdicts[3:] or " {command} {flag}" not in wording


@pytest.mark.parametrize(
    "draft",
    ["Run site directly.", "`site build` is slow, while `--port` is for serving."],
)
def test_what_only_stands_near_a_command_does_not_fail(draft):
    assert failed(draft, CLICK) == []


def test_a_flag_may_be_declared_by_its_name_alone():
    files = {"options.py": 'define("max_items", default=3)\nparser.add("c:", "config=")\n'}
    assert {each.verdict for each in rule("Use `--max-items`, `--max_items` or `--config`.", files).values()} == {
        "PASS"
    }


@pytest.mark.parametrize(
    "wording",
    [
        "| Path | Verb |\n|-|-|\n| /v1/users | {method} |",
        "| Verb | Purpose | Path |\n|-|-|-|\n| {method} | Sign up | `/v1/users` |",
        "The /v1/users endpoint accepts a {method} with a name.",
        "Sign up by {method}ing a name to `/v1/users`.",
        "向 /v1/users 发送 {method} 请求。",
        "Call {method}/POST `/v1/users`.",
        "Run `curl -X {method} http://shop:8000/v1/users`.",
        "```\n{method} https://api.example.com/v1/users\n```",
        '```js\nawait fetch(`${{baseUrl}}/v1/users`, {{ method: "{method}" }})\n```',
    ],
)
def test_a_method_is_judged_wherever_it_stands(wording):
    assert (failed(wording.format(method="POST")), failed(wording.format(method="PUT"))) == ([], ["PUT"])


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("curl localhost:8000/v1/users", "curl -d a=1 localhost:8000/v1/users"),
        ('requests.put(f"{base}/v1/users")', 'requests.post(f"{base}/v1/users")'),
    ],
)
def test_a_call_implies_its_method(wrong, right):
    assert (failed(f"```\n{wrong}\n```"), failed(f"```\n{right}\n```")) == (["/v1/users"], [])


def test_a_method_that_is_denied_is_no_claim():
    assert failed("`/v1/users` takes POST, not GET.") == []


def test_a_command_known_only_by_its_file_does_not_confirm_its_neighbours_flag():
    files = {
        "site/__main__.py": "run()",
        "site/commands/serve.py": 'class Command:\n    def options(self, parser): parser.add_argument("--port")',
        "site/commands/build.py": 'class Command:\n    def options(self, parser): parser.add_argument("--strict")',
    }
    assert [rule(f"`site {each} --port`", files)["--port"].verdict for each in ("serve", "build")] == ["PASS", "OPEN"]
