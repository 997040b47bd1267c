"""Who may use the service."""

import pytest
import uvicorn
from fastapi.testclient import TestClient
from pydantic import SecretStr
from typer.testing import CliRunner

from app.cli import cli
from app.main import create_app
from app.settings import Settings
from tests.app.jobs.support import assert_problem
from tests.support.builders import edge

NETWORK = {"edges": [edge("ab", 5)]}
OUTER_ADDRESS = "192.0.2.1"  # reserved for documentation


@pytest.fixture
def locked(settings):
    app = create_app(settings.model_copy(update={"api_key": SecretStr("sesame")}))
    with TestClient(app, base_url="http://routes.example") as client:
        yield client


def test_every_operation_but_the_health_check_needs_the_key(locked):
    paths = locked.get("/openapi.json").json()["paths"]
    statuses = {
        (method, path): locked.request(method, path).status_code for path in paths for method in paths[path]
    }
    assert statuses.pop(("get", "/healthz")) == locked.get("/docs").status_code == 200
    assert ("get", "/metrics") in statuses
    assert set(statuses.values()) == {401}


@pytest.mark.parametrize("header", ["", "sesame", "Bearer", "Bearer sesam", "Basic sesame", b"Bearer \xff"])
def test_a_wrong_key_changes_nothing(locked, header):
    reply = locked.post("/v1/networks", json=NETWORK, headers={"Authorization": header})
    assert_problem(reply, 401, "unauthorized", "Bearer")
    assert reply.headers["www-authenticate"] == "Bearer"
    assert locked.get("/v1/networks", headers={"Authorization": "bearer sesame"}).json() == {"networks": []}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example:8000"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"X-Forwarded-For": OUTER_ADDRESS},
        {"Forwarded": f"for={OUTER_ADDRESS}"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_without_a_key_another_site_s_page_is_refused(client, headers):
    assert_problem(client.post("/v1/networks", json=NETWORK, headers=headers), 403, "forbidden")
    assert client.get("/v1/networks").json() == {"networks": []}


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_without_a_key_the_service_s_own_page_gets_in(client, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert client.post("/v1/networks", json=NETWORK, headers=headers).status_code == 201


def test_without_a_key_a_request_to_an_outer_address_is_refused(client):
    reply = client.get(f"http://{OUTER_ADDRESS}/v1/networks", headers={"Host": "localhost"})  # in process
    assert_problem(reply, 403, "forbidden", "loopback")


@pytest.mark.parametrize(
    ("host", "environment", "complaint"),
    [
        ("0.0.0.0", {}, "set BETIMES_API_KEY"),
        ("", {"BETIMES_API_KEY": ""}, "set BETIMES_API_KEY"),
        (OUTER_ADDRESS, {"BETIMES_API_KEY": "sesame"}, None),
        ("localhost", {}, None),
        ("localhost", {"BETIMES_WORKERS": "many"}, "BETIMES_WORKERS"),
        ("localhost", {"BETIMES_CORS_ORIGINS": "*"}, "name the sites"),
        ("localhost", {"BETIMES_CORS_ORIGINS": "maps.example/page"}, "BETIMES_CORS_ORIGINS"),
        ("localhost", {"BETIMES_CORS_ORIGINS": "*", "BETIMES_API_KEY": "sesame"}, None),
        ("localhost", {"BETIMES_DATABASE_URL": "mysql://me:sesame@db/x"}, "BETIMES_DATABASE_URL"),
    ],
)
def test_serve_listens_only_with_sound_settings(tmp_path, monkeypatch, host, environment, complaint):
    listened = []
    monkeypatch.setattr(uvicorn, "run", lambda _, host, **__: listened.append(host))  # nothing is bound
    monkeypatch.setattr("app.server.start_logging", lambda _: None)
    environment = environment | {"BETIMES_DATA_DIR": str(tmp_path)}
    outcome = CliRunner().invoke(cli, ["serve", "--host", host], env=environment)
    assert (outcome.exit_code, listened) == ((2, []) if complaint else (0, [host]))
    assert (complaint or "") in outcome.output
    assert "sesame" not in outcome.output


SITE = "https://maps.example"
PREFLIGHT = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}


@pytest.mark.parametrize("key", [None, "sesame"])
def test_only_a_named_site_s_page_may_call_the_service(settings, monkeypatch, key):
    monkeypatch.setenv("BETIMES_CORS_ORIGINS", "http://localhost:3000, https://Maps.example:443/")
    named = Settings(data_dir=settings.data_dir, database_url=settings.database_url, api_key=key)
    with TestClient(create_app(named), base_url="http://127.0.0.1") as client:

        def call(method, origin, **headers):
            headers |= {"Origin": origin, "Sec-Fetch-Site": "cross-site"}
            reply = client.request(method, "/v1/networks", headers=headers)
            return reply.status_code, reply.headers.get("access-control-allow-origin")

        assert call("OPTIONS", SITE, **PREFLIGHT) == (200, SITE)
        assert call("GET", SITE, Authorization="Bearer sesame") == (200, SITE)
        assert call("GET", SITE) == (401 if key else 200, SITE)
        assert call("GET", SITE, Host="other.example")[0] == (401 if key else 403)
        assert call("OPTIONS", f"{SITE}.other.example", **PREFLIGHT) == (400, None)
        assert call("GET", f"{SITE}.other.example") == (401 if key else 403, None)


@pytest.mark.parametrize(
    "path",
    [
        "route/v1/town/8.6812,49.4123;8.7,49.4",
        "trip/v1/town/8.6812%2C49.4123",
        "table/v1/polyline(ofp_Ik_vpA)",
    ],
)
def test_coordinates_stay_out_of_the_log(client, locked, caplog, path):
    with caplog.at_level("INFO", "app"):
        client.get(f"/{path}")
        locked.get(f"/{path}")
    lines = [record.getMessage() for record in caplog.records if record.name == "app.api.middleware.tracing"]
    assert [line.split()[1] for line in lines] == [f"'/{path.rpartition('/')[0]}/...'"] * 2


def test_named_keys_are_limited_to_their_scopes(settings, monkeypatch, caplog):
    monkeypatch.setenv("BETIMES_API_KEYS", "dispatch:query:k1, loops:feed:k2,ops:all:k:3")
    app = create_app(Settings(data_dir=settings.data_dir, database_url=settings.database_url))
    with TestClient(app) as client, caplog.at_level("INFO"):
        paths = client.get("/openapi.json").json()["paths"]

        def allowed(key):
            return {
                operation["operationId"]
                for path, methods in paths.items()
                for method, operation in methods.items()
                if client.request(method, path, headers={"Authorization": f"Bearer {key}"}).status_code
                not in (401, 403)
            } - {"check_health"}

        query, feed, everything = allowed("k1"), allowed("k2"), allowed("k:3")
        assert not allowed("k4")
    changing = ("create_", "import_", "download_", "delete_", "fit_", "refit_", "learn_", "add_", "put_")
    jobs = {"create_job", "import_job", "import_pairs_job"}
    assert query == {name for name in everything if not name.startswith((*changing, "backtest_"))} | jobs
    assert feed == {
        *("add_readings", "import_readings", "get_traffic"),
        *("put_incident", "get_incident", "list_incidents", "delete_incident"),
    }
    assert {"dispatch", "loops", "ops"} <= {getattr(line, "fields", {}).get("key") for line in caplog.records}


@pytest.mark.parametrize(
    "keys", ["secret-text", "a:admin:secret-text", "a:query:secret-text,b:all:secret-text"]
)
def test_faulty_keys_are_refused_without_being_shown(keys):
    with pytest.raises(ValueError, match="api_keys") as raised:
        Settings(api_keys=keys)
    assert "secret-text" not in str(raised.value)
