"""The browser's page, read and compressed once.

Its files are served under a hash of them all. So a browser keeps them for good, asks only whether
`index.html` has changed, and never mixes the modules of two versions.
"""

import gzip
import hashlib
import re
from pathlib import Path

from aiohttp import ETag, web

import kosyak_web

_FOLDER = Path(kosyak_web.__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_STYLES = "styles/all.css"
_DIGITS = 12

FILES_ROUTE = f"/static/{{version:[0-9a-f]{{{_DIGITS}}}}}/{{name:.+}}"


class Page:
    def __init__(self) -> None:
        files = {
            file.relative_to(_FOLDER).as_posix(): file.read_bytes()
            for file in _FOLDER.rglob("[!.]*")
            if file.suffix in _TYPES
        }
        # As one file, the styles compress better and take one round trip.
        files[_STYLES] = re.sub(
            rb'@import "(.+)";', lambda line: files[f"styles/{line[1].decode()}"], files[_STYLES]
        )
        self._version = _hash(repr(sorted(files.items())).encode())
        # Or a browser would learn of each module only from the one that imports it.
        modules = sorted(name for name in files if name.endswith(".js"))
        preloads = "".join(f'<link rel="modulepreload" href="static/{name}">' for name in modules)
        index = files.pop("index.html").replace(b"</head>", f"{preloads}</head>".encode())
        index = index.replace(b'"static/', f'"static/{self._version}/'.encode())
        self._index, self._etag = _File("index.html", index), _hash(index)
        self._files = {name: _File(name, content) for name, content in files.items()}

    async def index(self, request: web.Request) -> web.Response:
        is_known = any(tag.value == self._etag for tag in request.if_none_match or ())
        response = web.Response(status=304) if is_known else self._index.response(request)
        response.etag = ETag(self._etag, is_weak=True)
        return response

    async def file(self, request: web.Request) -> web.Response:
        if request.match_info["version"] != self._version:
            return _ask_again(request)
        if not (file := self._files.get(request.match_info["name"])):
            raise web.HTTPNotFound
        response = file.response(request)
        response.headers["cache-control"] = "max-age=31536000, immutable"
        return response


class _File:
    def __init__(self, name: str, content: bytes) -> None:
        self._type = _TYPES[Path(name).suffix]
        self._plain, self._compressed = content, gzip.compress(content, mtime=0)

    def response(self, request: web.Request) -> web.Response:
        headers, body = {"content-type": self._type, "vary": "accept-encoding"}, self._plain
        if "gzip" in request.headers.get("accept-encoding", ""):
            headers["content-encoding"], body = "gzip", self._compressed
        return web.Response(body=body, headers=headers)


def _ask_again(request: web.Request) -> web.Response:
    """During an upgrade, another replica has this version. A browser tries about twenty times."""
    # Relative, because a proxy may serve the page under a path of its own.
    headers = {"location": f"./{request.rel_url.raw_name}", "cache-control": "no-store"}
    response = web.Response(status=307, headers=headers)
    response.force_close()  # Some balancers choose a replica only once for each connection.
    return response


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]
