"""What the server does for the page, beyond serving its files."""

import json
from http.client import HTTPConnection
from urllib.parse import urljoin

import pytest


def ask(server, verb, path, body=None, content_type="application/json"):
    connection = HTTPConnection(server.http_address, timeout=60)
    try:
        connection.request(verb, path, body, {"content-type": content_type})
        response = connection.getresponse()
        return response.status, response.headers, response.read()
    finally:
        connection.close()


@pytest.mark.parametrize("path", ["/%23seat/a-1/kt_b", "/%23seat%2Fa-1%2Fkt_b"])
def test_a_link_whose_hash_was_escaped_is_sent_on_even_behind_a_proxy(web, path):
    status, headers, _ = ask(web, "GET", path)
    target = urljoin(f"https://site.test/cards{path}", headers["location"])
    assert (status, target) == (307, "https://site.test/cards/#seat/a-1/kt_b")


def test_it_is_sent_on_to_no_other_site(web):
    _, headers, _ = ask(web, "GET", path := "/%23//other.test/..%2F../a")
    assert urljoin(f"https://site.test{path}", headers["location"]).startswith(
        "https://site.test/#"
    )


@pytest.mark.parametrize(
    ("body", "content_type", "status", "saying"),
    [
        (json.dumps("x" * 390), "application/json", 200, "1111111"),
        (json.dumps("x" * 400), "application/json", 413, "at most 400 bytes"),
        ('"x"', "text/plain", 415, "application/json"),
        *(
            (body, "application/json", 400, "JSON string")
            for body in ("", "{}", '"\\ud800"', "[" * 399)
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_the_qr_route_takes_only_a_link(web, body, content_type, status, saying):
    answer = ask(web, "POST", "/qr", body, content_type)
    assert answer[0] == status and saying in answer[2].decode()
