"""The servers of a closed test network. They work in the current folder, and log to heard.jsonl.

    servers.py               DNS, HTTP, HTTPS, a proxy (3128) and a server that speaks first (5432)
    servers.py local PORT    HTTPS on loopback
    servers.py certify NAME  writes NAME.pem

A name leads to the address in dns/NAME, or else here. The web server has:

    /echo...        the request as JSON, in the body and a header
    /bytes/N        N bytes
    /redirect?URL   a redirect
    /events         three events, each once the client has asked for /next after the one before
    /upgrade        another protocol, which gives a line back in capitals
    .../NAME.git/   git http-backend, on the repositories in git/
    all else        the files in www/; one whose name ends in .events is streamed, without that end

Below /private/, a request needs the Authorization that is in the file `login`.
"""

import gzip
import ipaddress
import json
import os
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import unquote

HERE = ["10.77.0.2", "fd77::2"]
LOCK = threading.Lock()
NEXT = threading.Semaphore(0)


def heard(kind, host, **more):
    with open("heard.jsonl", "a") as log:
        log.write(json.dumps({"kind": kind, "host": host, **more}) + "\n")


def openssl(name, *more):
    new = "openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    files = ["-subj", f"/CN={name[:60]}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    subprocess.run([*new.split(), *files, *more], check=True, capture_output=True)
    Path(f"{name}.key").chmod(0o644)


def certify(name):
    with LOCK:
        if not os.path.exists(f"{name}.pem"):
            names = f"subjectAltName=DNS:{name},IP:127.0.0.1,IP:::1,IP:{HERE[0]},IP:{HERE[1]}"
            signed = ["-CA", "authority.pem", "-CAkey", "authority.key"]
            openssl(name, *signed, "-addext", names, "-addext", "basicConstraints=CA:FALSE")
            with open(f"{name}.pem", "a") as both:
                both.write(Path(f"{name}.key").read_text())
    return f"{name}.pem"


def context(name):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certify(name))
    return tls


class Names(socketserver.BaseRequestHandler):
    def handle(self):
        query, reply_to = self.request
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode())
            at += 1 + query[at]
        name, kind = ".".join(labels), query[at + 1 : at + 3]
        heard("dns", name)
        own = Path("dns", name)
        addresses = map(ipaddress.ip_address, own.read_text().split() if own.is_file() else HERE)
        found = [
            it.packed for it in addresses if kind == (b"\0\1" if it.version == 4 else b"\0\x1c")
        ]
        reply = (
            query[:2] + bytes([0x81, 0x80, 0, 1, 0, len(found), 0, 0, 0, 0]) + query[12 : at + 5]
        )
        for packed in found:
            reply += b"\xc0\x0c" + kind + bytes([0, 1, 0, 0, 0, 0, 0, len(packed)]) + packed
        reply_to.sendto(reply, self.client_address)


class Web(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.answer
        raise AttributeError(name)

    def body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, status, body=b"", headers=None):
        self.head(status, {"Content-Length": len(body), **(headers or {})})
        if self.command != "HEAD":
            self.wfile.write(body)

    def answer(self):
        body = self.body()
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = {"method": self.command, "path": self.path, "headers": headers, "size": len(body)}
        heard("http", headers.get("host"), **request)
        path, _, query = self.path.partition("?")
        if path.startswith("/private/"):
            if headers.get("authorization") != Path("login").read_text():
                return self.reply(401, b"who?\n", {"WWW-Authenticate": 'Basic realm="test"'})
            path = path.removeprefix("/private")
        if "/echo" in path:
            text = json.dumps(request).encode() + b"\n"
            more = {"X-Echo": headers.get("authorization", ""), "Set-Cookie": "session=1"}
            if "gzip" in headers.get("accept-encoding", ""):
                text, more["Content-Encoding"] = gzip.compress(text), "gzip"
            self.reply(200, text, more)
        elif path.startswith("/bytes/"):
            self.reply(200, bytes(int(path.removeprefix("/bytes/"))))
        elif path == "/redirect":
            self.reply(302, headers={"Location": query})
        elif path == "/next":
            NEXT.release()
            self.reply(204)
        elif path == "/events":
            self.events([b"data: %d" % number for number in range(3)], NEXT.acquire)
        elif path == "/upgrade":
            self.head(101, {"Upgrade": headers["upgrade"], "Connection": "Upgrade"})
            self.wfile.write(self.rfile.readline().upper())
        elif "upgrade" in headers:
            self.reply(426)
        elif ".git/" in path:
            self.git(path, query, body)
        else:
            self.file(Path("www" + unquote(path)))

    def events(self, events, pause):
        self.head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in events:
            self.wfile.write(b"%x\r\n%s\n\n\r\n" % (len(event) + 2, event))
            pause()
        self.wfile.write(b"0\r\n\r\n")

    def file(self, path):
        if path.is_dir():
            self.reply(200, (path / "index.html").read_bytes(), {"Content-Type": "text/html"})
        elif path.is_file():
            kind = "json" if path.read_bytes().startswith(b"{") else "octet-stream"
            self.reply(200, path.read_bytes(), {"Content-Type": f"application/{kind}"})
        elif (events := Path(f"{path}.events")).is_file():
            self.events(events.read_bytes().strip().split(b"\n\n"), lambda: None)
        else:
            self.reply(404)

    def git(self, path, query, body):
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": os.path.abspath("git"),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_CONFIG_GLOBAL": os.path.abspath("gitconfig"),
            "REMOTE_USER": "anyone",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        ran = subprocess.run(
            ["git", "http-backend"], env=variables, input=body, capture_output=True, check=False
        )
        head, _, body = ran.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        headers.pop("Content-Length", None)
        self.reply(int(headers.pop("Status", "200")[:3]), body, headers)


class SecureWeb(Web):
    def setup(self):
        tls = context("localhost")
        tls.sni_callback = lambda it, name, _: setattr(it, "context", context(name or "localhost"))
        self.request = tls.wrap_socket(self.request, server_side=True)
        super().setup()


class Proxy(Web):
    """Takes every request for one to this machine, whatever host it names."""

    def answer(self):
        heard("proxy", self.path, login=self.headers.get("Proxy-Authorization"))
        if self.command != "CONNECT":
            return self.reply(200, b"from the proxy\n")
        self.head(200, {})
        self.close_connection = True
        SecureWeb(self.request, self.client_address, self.server)


class SpeaksFirst(socketserver.StreamRequestHandler):
    def handle(self):
        heard("tcp", "")
        self.wfile.write(b"welcome\n")
        self.wfile.write(self.rfile.read().upper())


def serve(base, address, port, handler):
    class Server(base):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        daemon_threads = allow_reuse_address = True
        request_queue_size = 2048

        def handle_error(self, *_):
            pass

    threading.Thread(target=Server((address, port), handler).serve_forever, daemon=True).start()


def main():
    match sys.argv[1:]:
        case ["certify", name]:
            return certify(name)
        case ["local", port]:
            serve(socketserver.ThreadingTCPServer, "127.0.0.1", int(port), SecureWeb)
            Path(f"ready-{port}").touch()
        case _:
            openssl("authority", "-addext", "keyUsage=keyCertSign")
            certify("localhost")
            Path("heard.jsonl").touch()
            Path("gitconfig").write_text("[safe]\ndirectory = *\n")
            serve(socketserver.ThreadingUDPServer, HERE[0], 53, Names)
            for address in HERE:
                for port, handler in {
                    80: Web,
                    443: SecureWeb,
                    3128: Proxy,
                    5432: SpeaksFirst,
                }.items():
                    serve(socketserver.ThreadingTCPServer, address, port, handler)
            print("ready", flush=True)
    sys.stdin.read()


main()
