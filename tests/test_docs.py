"""Run the manual's examples and follow its links. Those that need data are run with their subject's tests."""

import json
import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.services.container import open_services

ROOT = Path(__file__).parents[1]
PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
WITH_REQUESTS = [f"docs/{name}.md" for name in ("routes", "rounds", "formats", "instructions", "live")]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read(page), re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", read(page), flags=re.DOTALL)


def links(page):
    """Each relative link's file and anchor."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield ((ROOT / page).parent / path).resolve() if path else ROOT / page, anchor


def resolves(path, anchor):
    if not path.is_file() or not anchor:
        return path.is_file()
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture
def demo_client(client, settings):
    with open_services(settings) as services:
        services.networks.ensure_demo()
    return client


@pytest.mark.parametrize("page", WITH_REQUESTS)
def test_requests_are_answered(demo_client, page):
    assert blocks(page, "http")
    for block in blocks(page, "http"):
        method, path, body = block.split(maxsplit=2)
        reply = demo_client.request(method, path, json=json.loads(body))
        assert reply.is_success, reply.text
        assert '"stopped"' not in reply.text, block


@pytest.mark.parametrize("page", ["docs/guides/trip.md", "docs/rounds.md", "docs/formats.md", "docs/live.md"])
def test_python_runs(page):
    [code] = blocks(page, "python")
    exec(code, {})


@pytest.mark.parametrize("page", ["docs/guides/trip.md", "docs/guides/fleet.md"])
def test_a_guide_s_commands_on_the_demo_city_print_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BETIMES_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("BETIMES_WORKERS", "1")
    for name, table in re.findall(r"Save this as `(\S+)`.*?```csv\n(.*?)```", read(page), re.DOTALL):
        Path(name).write_text(table)
    examples = re.findall(
        r"```sh\nbetimes (\w+ demo [^\n]*)\n```\n+(?:```text\n(.*?)```)?", read(page), re.DOTALL
    )
    assert examples
    for command, shown in examples:
        run = CliRunner().invoke(cli, shlex.split(command), catch_exceptions=False)
        assert run.exit_code == 0, run.output
        assert " ".join(shown.split()) in " ".join(run.stdout.split())


def test_the_example_of_several_vehicles_serves_each_stop_once():
    names = runpy.run_path(str(ROOT / "examples/several_vehicles.py"))
    assert sorted(stop.id for route in names["rounds"] for stop in route.stops) == sorted(names["DUE_S"])


def curl(client, page):
    path, body = re.search(
        r"curl -s http://127.0.0.1:8000(\S+) .*?-d '(.*?)'", read(page), re.DOTALL
    ).groups()
    return client.post(path, json=json.loads(body)).json()


def test_the_feed_guide_s_reading_is_used(demo_client):
    assert curl(demo_client, "docs/guides/live-feed.md")["readings"]["used"] == 1


def test_the_readme_s_request_gives_the_answer_that_it_shows(demo_client):
    reply = curl(demo_client, "README.md")
    assert reply["certificate"]["status"] == "proven"
    assert f'"depart_at": "{reply["routes"][0]["depart_at"]}"' in read("README.md")


def test_every_link_resolves():
    assert [(page, *link) for page in PAGES for link in links(page) if not resolves(*link)] == []


def test_the_readme_links_to_every_page():
    assert {ROOT / page for page in PAGES} - {path for path, _ in links("README.md")} == {ROOT / "README.md"}


def test_every_page_that_the_source_names_exists():
    named = {
        (ROOT / page, anchor)
        for folder in ("app", "planner", "benchmarks", "examples")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".ipynb")
        for page, anchor in re.findall(r"\b(docs/[\w/-]+\.md)#?([\w-]*)", read(path))
    }
    assert named
    assert [link for link in named if not resolves(*link)] == []
