from urllib.parse import urlsplit

import pytest

from overflight.errors import OverflightError
from overflight.web.server import Listener

PATHS = ["/", "/static/page.css", "/api/health", "/openapi.json", "/page/pictures"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "localhost:1@other.example"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_its_own_page_and_programs_are_answered(client, headers, status):
    assert {client.get(path, headers=headers).status_code for path in PATHS} == {status}


@pytest.mark.parametrize("site", ["cross-site", "same-site"])
def test_another_site_may_link_to_the_page_and_to_nothing_else(client, site):
    statuses = [client.get(path, headers={"Sec-Fetch-Site": site}).status_code for path in PATHS]
    assert statuses == [200, 403, 403, 403, 403]


def test_the_page_may_load_only_from_its_own_host_and_cannot_be_framed(client):
    policy = client.get("/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy
    assert client.get("/docs").status_code == 404
    assert client.get("/static/%2e%2e/guards.py").status_code == 404


def test_off_loopback_everything_needs_the_token(start):
    with start(host="0.0.0.0") as client:
        token = client.listener.token
        assert {client.get(path).status_code for path in PATHS} == {401}
        assert client.post("/api/detect", headers={"Authorization": "Bearer wrong"}).status_code == 401
        assert client.get("/", params={"token": "wröng"}).status_code == 401
        by_name = {"Authorization": f"Bearer {token}", "Host": "board.example"}
        assert {client.get(path, headers=by_name).status_code for path in PATHS} == {200}

        signed_in = client.get(f"/?{urlsplit(client.listener.url).query}", follow_redirects=True)
        assert (signed_in.status_code, token in str(signed_in.url)) == (200, False)
        assert client.get("/api/health").status_code == 200
        assert client.get("/api/health", headers={"Origin": "http://other.example"}).status_code == 403


def test_a_token_of_the_users_own_holds_on_loopback_too(start, monkeypatch):
    monkeypatch.setenv("OVERFLIGHT_TOKEN", "a b;c=&")
    with start() as client:
        assert client.get("/api/health").status_code == 401
        assert client.get(client.listener.url, follow_redirects=True).status_code == 200


def test_a_taken_port_is_named(client):
    with pytest.raises(OverflightError, match=f"port {client.listener.port}.*in use"):
        Listener("127.0.0.1", client.listener.port)
