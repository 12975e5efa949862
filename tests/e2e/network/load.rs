//! Many connections neither stall the filesystem nor cost much memory.

use super::*;

/// Opens a thousand connections of the kind that its input names, and then works as before.
const CODE: &str = r#"
import contextlib, os, resource, socket, ssl, urllib.request
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
tls, (*_, address) = ssl.create_default_context(), socket.getaddrinfo("github.com", 443, socket.AF_INET)[0]
def secure(own): return tls.wrap_socket(own, server_hostname="github.com")
def sending(own, data):
    with contextlib.suppress(ConnectionError): own.sendall(data)
    return own
kinds = {
    "idle": lambda own: own,
    "noise": lambda own: sending(own, os.urandom(300)),
    "half a greeting": lambda own: sending(own, b"\x16\x03\x01\x2e\x00\x01\x00\x2d\xfc" + bytes(11000)),
    "half a request": lambda own: sending(secure(own), b"GET / HTTP/1.1\r\nX: " + b"x" * 19000),
    "one request": lambda own: sending(secure(own), b"GET /bytes/9 HTTP/1.1\r\nHost: github.com\r\n\r\n"),
}
def works(): open("file", "w").write("x"); return urllib.request.urlopen("https://github.com/echo").status
print("ready", works(), flush=True)
kind = kinds[input()]
held = [kind(socket.create_connection(address)) for _ in range(1000)]
print("held", len(held), works(), flush=True)
input()
"#;

fn peak_kib(running: &crate::harness::Running) -> u64 {
    let status = format!("/proc/{}/status", running.pid().as_raw_nonzero());
    let status = std::fs::read_to_string(status).unwrap();
    assert!(status.starts_with("Name:\tfusejail"));
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn a_thousand_idle_or_malformed_connections_cost_under_50_mib() {
    holds_a_thousand(&["idle", "noise", "half a greeting"]);
}

#[test]
#[ignore = "two thousand TLS handshakes; run scripts/test-slow"]
fn so_do_a_thousand_that_stall_after_their_handshake() {
    holds_a_thousand(&["half a request", "one request"]);
}

fn holds_a_thousand(kinds: &[&str]) {
    let world = world();
    for kind in kinds {
        let mut running = world.run(GUARDED, &["python3", "-c", CODE]).spawn();
        let before = peak_kib(running.expect("ready 200"));
        let cost = peak_kib(running.send(format!("{kind}\n")).expect("held 1000 200")) - before;
        println!("{kind}: {cost} KiB");
        assert!(cost < 50 << 10, "{kind}: {cost} KiB");
    }
}

#[test]
fn more_downloads_at_once_than_the_relay_reads_all_arrive() {
    const CODE: &str = "
import http.client
all = [http.client.HTTPConnection('github.com') for _ in range(600)]
for each in all: each.request('GET', '/bytes/9')
print({len(each.getresponse().read()) for each in all})";
    world().run(STRICT, &["python3", "-c", CODE]).succeeds().prints_exactly("{9}\n");
}

#[test]
fn a_large_download_is_streamed() {
    let world = world();
    let script =
        "echo ready; read line; curl -sf https://github.com/bytes/64000000 | wc -c; read line";
    let mut running = world.sh(GUARDED, script).spawn();
    let before = peak_kib(running.expect("ready"));
    assert!(peak_kib(running.send("\n").expect("64000000")) - before < 16 << 10);
}
