//! What keeps a command to the guarded network, and to its own sockets, under each launcher.
//!
//! Each test has a network of its own, with no way out.
#![cfg(target_os = "linux")]

mod connections;
mod listeners;
mod own_sockets;
mod unix_sockets;

use serde_json::Value;

use crate::harness::{Cmd, Running, User, World};

const GUARDED: &[&str] = &["--network", "guarded"];

/// Defines `attempt(name, action)`, which prints the name and `ok` or the errno's name.
const PRELUDE: &str = "
import errno, os, socket, sys, threading
def attempt(name, action):
    try: action(); print(name, 'ok', flush=True)
    except OSError as error: print(name, errno.errorcode.get(error.errno, error), flush=True)
def dial(host, port): return socket.create_connection((host, port))
def dial_unix(name): (own := socket.socket(socket.AF_UNIX)).connect(name); return own
def listen(host, port, **more):
    return socket.create_server((host, port), family=socket.AF_INET6 if ':' in host else socket.AF_INET, **more)
def echo(server):
    def talk(client):
        while data := client.recv(65536): client.sendall(data)
        client.close()
    def serve():
        while True: threading.Thread(target=talk, args=server.accept()[:1], daemon=True).start()
    threading.Thread(target=serve, daemon=True).start()
def echoes(client): client.sendall(b'ping'); assert client.recv(4) == b'ping'
";

fn worlds() -> impl Iterator<Item = World> {
    [World::of, World::sandboxed].into_iter().map(|make| make(User::Ordinary).closed())
}

fn confined<'w>(world: &'w World, flags: &[&str], code: &str) -> Cmd<'w> {
    world.run(flags, &["/usr/bin/python3", "-c", &format!("{PRELUDE}{code}")])
}

fn on_host<'w>(world: &'w World, code: &str) -> Cmd<'w> {
    world.command("/usr/bin/python3").args(["-c", &format!("{PRELUDE}{code}")])
}

/// Runs `code` on the host, and keeps what it has opened until the result is dropped.
fn standing(world: &World, code: &str) -> Running {
    let mut running =
        on_host(world, &format!("{code}\nprint('ready', flush=True); input()")).spawn();
    running.expect("ready");
    running
}

/// The events of the last run with this `op`.
fn logged(world: &World, op: &str) -> Vec<Value> {
    let mut all = world.fusejail(&["log", "--json"]).succeeds().json();
    all.retain(|event| event["op"] == op);
    all
}
