"""A private npm registry on loopback, with one package that it gives only for a token."""

import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MANIFEST = {"name": "@corp/kit", "version": "1.0.0"}


def tarball() -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in [("package.json", json.dumps(MANIFEST)), ("index.js", "\n")]:
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    return packed.getvalue()


def serve(token: str) -> int:
    """Starts it, and returns its port."""
    package = tarball()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            dist = {"tarball": f"http://{self.headers['Host']}/kit.tgz"}
            versions = {"1.0.0": {**MANIFEST, "dist": dist}}
            index = {**MANIFEST, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
            body = package if self.path.endswith(".tgz") else json.dumps(index).encode()
            is_known = self.headers["Authorization"] == f"Bearer {token}"
            body = body if is_known else b"{}"
            self.send_response(200 if is_known else 401)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port
