"""Serves the page, and gives each player a token. It stores nothing, and relays no move."""

import json
import os
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from kosyak_client import Client

WEB_FRONT = os.getenv("KOSYAK_WEB_FRONT", "http://127.0.0.1:8080")
kosyak = Client(os.getenv("KOSYAK_SERVER", "localhost:50051"), api_key=os.environ["KOSYAK_API_KEY"])


class Site(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path != "/token":
            return super().do_GET()
        # This stands in for your own login. As it is, anyone can claim to be anyone.
        if not (users := parse_qs(url.query).get("user")):
            return self.send_error(401, "Add ?user=NAME to the address.")
        issued = kosyak.issue_token(users[0], ttl=3600)
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("cache-control", "no-store")
        self.end_headers()
        self.wfile.write(json.dumps({"server": WEB_FRONT, "token": issued.token}).encode())
        return None


site = partial(Site, directory=str(Path(__file__).with_name("dist")))
ThreadingHTTPServer(("127.0.0.1", int(os.getenv("PORT", "8000"))), site).serve_forever()
