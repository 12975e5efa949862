"""What the guarded network costs beside the open one. Each server is on this machine's loopback."""

import contextlib
import functools
import http.server
import json
import shutil
import socket
import ssl
import subprocess
import sys
from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path

from compare import compare, new_folder
from contenders import fusejail, run
from daily import application

LARGE = 1 << 30
CERTIFY = (
    "openssl req -x509 -days 1 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    " -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem"
)


class Files(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path != "/large":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Length", str(LARGE))
        self.end_headers()
        piece = bytes(1 << 20)
        for _ in range(LARGE // len(piece)):
            self.wfile.write(piece)

    def log_message(self, format: str, *args: object) -> None:
        pass


def serve(scheme: str) -> None:
    """Serves the working folder, and prints the port."""
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Files)
    server.socket.listen(socket.SOMAXCONN)
    if scheme == "https":
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain("cert.pem", "key.pem")
        server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
    print(server.server_port, flush=True)
    server.serve_forever()


@contextlib.contextmanager
def serving(folder: Path, scheme: str) -> Iterator[str]:
    """Gives `localhost:PORT`."""
    command = [sys.executable, "-B", __file__, scheme]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield f"localhost:{int(server.stdout.readline())}"
        finally:
            server.kill()


def mirror(top: Path, url: str) -> str:
    """Copies the application's packages from npm's cache to `top`. Gives a lock file for `url`."""
    lock = json.loads((application() / "package-lock.json").read_text())
    for package in lock["packages"].values():
        if "integrity" in package:
            kind, digest = package["integrity"].split("-")
            name = b64decode(digest).hex()
            cached = (
                Path.home() / ".npm/_cacache/content-v2" / kind / name[:2] / name[2:4] / name[4:]
            )
            # Those for other systems were never downloaded, and are not asked for.
            if cached.exists():
                shutil.copy(cached, top / f"{name}.tgz")
            package["resolved"] = f"{url}/{name}.tgz"
    return json.dumps(lock)


def network(rounds: int) -> None:
    top = new_folder()
    run(top, CERTIFY.split())
    trust = str(top / "cert.pem")
    # Without the saved options every run starts with an empty cache.
    jail = functools.partial(fusejail, "--no-saved-options", "--read", trust)

    with serving(top, "https") as host:
        lock = mirror(top, f"https://{host}")

        def prepare(folder: Path) -> None:
            shutil.copy(application() / "package.json", folder)
            (folder / "package-lock.json").write_text(lock)

        settings = {"NODE_EXTRA_CA_CERTS": trust, "npm_config_registry": f"https://{host}"}
        both = {"open": jail(**settings), "fusejail": jail("--network", "guarded", **settings)}
        compare(both, {"Guarded: `npm ci` from a local registry": ["npm", "ci"]}, rounds, prepare)

    with serving(top, "http") as host:
        download = ["curl", "-sSfo", "/dev/null", "-w", "%{time_total}", f"http://{host}/large"]
        compare(
            {"unconfined": run, "fusejail": jail("--allow-host", host)},
            {"Guarded: 1 GiB passed through": download},
            rounds,
            time=lambda sample: float(sample.output),
        )

    both = {"open": jail(), "fusejail": jail("--network", "guarded")}
    compare(both, {"Guarded: start and end": ["true"]}, rounds * 20, shared=new_folder())


if __name__ == "__main__":
    serve(sys.argv[1])
