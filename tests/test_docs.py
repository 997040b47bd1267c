"""Run the examples on the pages about routes and formats, and the README's request."""

import json
import re
from pathlib import Path

import pytest

from app.services.container import open_services

ROOT = Path(__file__).parents[1]
PAGES = [
    "docs/places.md",
    "docs/routes.md",
    "docs/rounds.md",
    "docs/formats.md",
    "docs/instructions.md",
    "docs/live.md",
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def demo_client(client, settings):
    with open_services(settings) as services:
        services.networks.ensure_demo()
    return client


@pytest.mark.parametrize("page", PAGES)
def test_requests_are_answered(demo_client, page):
    assert blocks(page, "http")
    for block in blocks(page, "http"):
        method, path, body = block.split(maxsplit=2)
        reply = demo_client.request(method, path, json=json.loads(body))
        assert reply.is_success, reply.text
        assert '"stopped"' not in reply.text, block


@pytest.mark.parametrize("page", [*PAGES, "README.md"])
def test_python_runs(page):
    for block in [block for block in blocks(page, "python") if "from planner" in block]:
        exec(block, {})


def test_the_readme_s_request_gives_the_answer_that_it_shows(demo_client):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    path, body = re.search(r"curl -s http://127.0.0.1:8000(\S+) .*?-d '(.*?)'", readme, re.DOTALL).groups()
    reply = demo_client.post(path, json=json.loads(body)).json()
    assert reply["certificate"]["status"] == "proven"
    assert f'"depart_at": "{reply["routes"][0]["depart_at"]}"' in readme
