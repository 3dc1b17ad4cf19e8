"""The files that the daemon serves over HTTP: its own pages, and gazed.js."""

from http import HTTPStatus
from pathlib import Path

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Response

_STATIC = Path(__file__).with_name("static")
_CLIENT = Path(__file__).parents[3] / "client"
# A request only picks from this table, so no path can lead elsewhere. A response is the listed files, joined.
_FILES = {f"/{path.name}": [path] for path in _STATIC.iterdir()} | {
    "/": [_STATIC / "operator.html"],
    "/calibration": [_STATIC / "calibration.html"],
    "/share": [_STATIC / "share.html"],
    "/gazed.js": [_CLIENT / "gazed.js", Path(__file__).with_name("served.js")],
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; worker-src blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
    "Vary": "Origin",
}


def file_response(connection: ServerConnection, path: str, origin: str) -> Response:
    """Return the file at a URL's path, or a 404. `origin` is that of a page already admitted, or empty."""
    if not (files := _FILES.get(path)):
        return connection.respond(HTTPStatus.NOT_FOUND, "There is no such page.\n")
    response = connection.respond(HTTPStatus.OK, "".join(file.read_text(encoding="utf-8") for file in files))
    del response.headers["Content-Type"]
    response.headers.update(_HEADERS, **{"Content-Type": f"{_TYPES[files[0].suffix]}; charset=utf-8"})
    if origin:  # Another page can import gazed.js only with this.
        response.headers["Access-Control-Allow-Origin"] = origin
    return response
