"""The manual's examples work, and it leaves nothing public out."""

import re
import shlex
from collections import defaultdict
from pathlib import Path

import pytest
import typer
import yaml

from observer.cli.main import app
from observer.config.loading import load_settings
from tests.compatibility.surface import configuration_keys

REPOSITORY = Path(__file__).parents[1]
PAGES = {
    page: page.read_text()
    for page in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
}
MANUAL = "\n".join(PAGES.values())
COMMANDS = typer.main.get_command(app).commands


def examples(language):
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page, text in PAGES.items()
        for number, block in enumerate(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
    ]


@pytest.mark.parametrize("block", examples("yaml"))
def test_yaml_examples_are_valid_configuration(block, tmp_path):
    if "connections" not in yaml.safe_load(block):
        block += "\nconnections: {warehouse: {url: 'sqlite:///w.db'}}"
    (tmp_path / "observer.yml").write_text(block)
    variables = defaultdict(str, dict.fromkeys(re.findall(r"\$\{(\w+)", block), "secret"))
    variables |= {name: "postgresql://localhost/db" for name in variables if name.endswith("URL")}
    assert load_settings(tmp_path / "observer.yml", variables).connections


@pytest.mark.parametrize("block", examples("python"))
def test_python_examples_run(block):
    assert "assert " in block
    exec(block, {})


def command_lines():
    in_pages = [line for block in examples("sh") for line in block.values[0].splitlines()]
    in_help = [re.search(r"Example.*?: (.*)", each.help)[1] for each in COMMANDS.values()]
    return [line for line in in_pages + in_help if line.startswith("observer ")]


@pytest.mark.parametrize("line", command_lines())
def test_command_examples_parse(line):
    _, name, *arguments = shlex.split(line.split(" > ")[0], comments=True)
    assert COMMANDS[name].make_context(name, arguments).args == []


def test_the_readme_shows_the_alert_that_the_demo_prints(observer):
    printed = " ".join(observer("demo").out.split())
    for line in examples("text")[0].values[0].splitlines():
        assert " ".join(re.sub(r"\d+%", "", line).split()) in " ".join(
            re.sub(r"\d+%", "", printed).split()
        )


def test_every_command_and_key_is_in_the_manual():
    assert [name for name in COMMANDS if f"`observer {name}" not in MANUAL] == []
    keys = {path.rpartition(".")[2].removesuffix("[]") for path in configuration_keys()} - {"*"}
    assert [key for key in keys if not re.search(rf"[`. {{]{key}[`:\[]", MANUAL)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
