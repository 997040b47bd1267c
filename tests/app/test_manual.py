"""The examples on the pages about inference and jobs work, and no setting is left out."""

import json
import re
import shlex
from pathlib import Path

import pytest

from app.settings import Settings
from tests.app.jobs.support import results

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "inference.md").read_text(encoding="utf-8")


def part_of(reply, shown):
    if isinstance(shown, dict):
        return {key: part_of(reply[key], value) for key, value in shown.items()}
    if isinstance(shown, list):
        return [part_of(*pair) for pair in zip(reply, shown, strict=True)]
    return round(reply, 3) if isinstance(reply, float) else reply


def test_the_requests_give_the_replies_shown(client):
    examples = re.findall(r"```http\nPOST (\S+)\n(.*?)```\n(?:```json\n(.*?)```)?", MANUAL, re.DOTALL)
    assert len(examples) == MANUAL.count("```http") > 0
    for path, body, shown in examples:
        reply = client.post(path, json=json.loads(body))
        assert reply.is_success, reply.text
        assert part_of(reply.json(), json.loads(shown or "{}")) == json.loads(shown or "{}")


def test_the_python_example_runs(shared, monkeypatch):
    monkeypatch.chdir(shared("data/bif"))
    [_, code], printed = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL), []
    exec(code, {"print": printed.append})
    assert printed == [{"lung": pytest.approx({"yes": 0.1, "no": 0.9})}]


def test_the_job_is_answered(client):
    client.app_state["services"].networks.ensure_demo()
    [command] = re.findall(r"```sh\n(curl .*?)```", (DOCS / "jobs.md").read_text(encoding="utf-8"), re.DOTALL)
    _, _, url, _, header, _, body = shlex.split(command)
    job = client.post(url, content=body, headers=[header.split(": ")]).raise_for_status().json()
    [row] = results(client, job)
    assert (row["id"], row["result"]["certificate"]["status"]) == ("van-1", "proven")


def test_every_setting_is_described():
    page = (DOCS / "deployment.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []
