//! Connections, lookups and datagrams.

use super::{GUARDED, confined, logged, standing, worlds};
use crate::harness::{User, World};

#[test]
fn only_allowed_hosts_are_reached_over_ipv4_and_ipv6() {
    const CODE: &str = "
def greeted(host, family=0):
    own = socket.socket(family or socket.AF_INET)
    own.connect(socket.getaddrinfo(host, 5432, own.family)[0][4])
    own.sendall(b'hello'); own.shutdown(socket.SHUT_WR)
    assert own.makefile().read() == 'welcome\\nHELLO'
attempt('name', lambda: greeted('db.test'))
attempt('name6', lambda: greeted('db.test', socket.AF_INET6))
attempt('address6', lambda: greeted('fd77::2', socket.AF_INET6))
attempt('other', lambda: greeted('other.test'))
attempt('address', lambda: greeted('10.77.0.2'))
attempt('mapped', lambda: greeted('::ffff:10.77.0.2', socket.AF_INET6))
for host in ['127.0.0.1', '0.0.0.0', '::1', '10.77.0.1']: attempt(host, lambda: dial(host, 6000))
attempt('nobody', lambda: dial('127.0.0.1', 6001))
attempt('allowed', lambda: echoes(dial('localhost', 6002)))";
    for world in worlds() {
        let _host = standing(
            &world,
            "one = listen('::', 6000, dualstack_ipv6=True); echo(listen('127.0.0.1', 6002))",
        );
        let flags =
            ["db.test:5432", "[fd77::2]:5432", "localhost:6002"].map(|it| ["--allow-host", it]);
        confined(&world, flags.as_flattened(), CODE).succeeds().prints_exactly(
            "name ok\nname6 ok\naddress6 ok\nother EACCES\naddress EACCES\nmapped EACCES\n\
             127.0.0.1 EACCES\n0.0.0.0 EACCES\n::1 EACCES\n10.77.0.1 EACCES\n\
             nobody ECONNREFUSED\nallowed ok\n",
        );
        assert_eq!(world.heard("tcp").len(), 3);
        let events = logged(&world, "connect");
        let refused = events.iter().find(|it| it["host"] == "other.test").unwrap();
        assert!(refused["result"] == "denied" && refused["program"].to_string().contains("python"));
        assert!(events.iter().all(|it| it["port"] != 6001));
    }
}

#[test]
fn nothing_leaves_but_by_a_connection_that_was_judged() {
    const CODE: &str = "
udp = lambda family=socket.AF_INET: socket.socket(family, socket.SOCK_DGRAM)
attempt('sendto', lambda: udp().sendto(b'x', ('10.77.0.1', 7000)))
attempt('sendmsg', lambda: udp(socket.AF_INET6).sendmsg([b'x'], [], 0, ('fd77::1', 7000)))
attempt('connect', lambda: udp().connect(('10.77.0.1', 7000)))
attempt('vsock', lambda: socket.socket(socket.AF_VSOCK))
for leave in [
    lambda: udp().sendto(b'x', ('127.0.0.1', 7000)),
    lambda: socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('10.77.0.2', 5432)),
    lambda: socket.socket(proto=socket.IPPROTO_MPTCP).connect(('10.77.0.2', 5432)),
]:
    try: leave()
    except OSError: pass
query = b'\\0\\1\\1\\0\\0\\1' + bytes(6) + b'\\4data\\4test\\0\\0\\1\\0\\1'
(asking := udp()).connect(('10.77.0.2', 53)); asking.send(query)
print(asking.recv(512)[-4:-2] == bytes([198, 18]))";
    for world in worlds() {
        let mut host = standing(
            &world,
            "(own := socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)).bind(('::', 7000)); own.setblocking(False)
import atexit; atexit.register(attempt, 'received', lambda: own.recv(9))",
        );
        let expected = "sendto EACCES\nsendmsg EACCES\nconnect EACCES\nvsock EACCES\nTrue\n";
        confined(&world, GUARDED, CODE).succeeds().prints_exactly(expected);
        host.send("\n").expect("received EAGAIN");
        assert!(world.heard("tcp").is_empty() && world.heard("dns").is_empty());
        assert!(
            logged(&world, "connect")
                .iter()
                .any(|it| it["port"] == 7000 && it["result"] == "denied")
        );
    }
}

#[test]
fn an_address_that_changes_during_the_call_gains_nothing() {
    const CODE: &str = "
import ctypes
libc, own = ctypes.CDLL(None), listen('127.0.0.1', 5432, backlog=4096)
spell = lambda host: bytes([2, 0]) + (5432).to_bytes(2, 'big') + socket.inet_aton(host) + bytes(8)
address, reached = ctypes.create_string_buffer(spell('127.0.0.1')), 0
def swap():
    while True:
        for host in both: ctypes.memmove(address, host, 16)
both = [spell('10.77.0.2'), spell('127.0.0.1')]
sys.setswitchinterval(1e-4); threading.Thread(target=swap, daemon=True).start()
for _ in range(300):
    with socket.socket() as client: reached += libc.connect(client.fileno(), address, 16) == 0
print(0 < reached < 300)";
    for world in worlds() {
        confined(&world, GUARDED, CODE).succeeds().prints_exactly("True\n");
        assert!(world.heard("tcp").is_empty());
    }
}

#[test]
fn without_a_network_there_is_no_way_to_a_hypervisor_either() {
    let code = "attempt('vsock', lambda: socket.socket(socket.AF_VSOCK)); attempt('unix', lambda: socket.socket(socket.AF_UNIX))";
    for world in [World::new(), World::sandboxed(User::Caller)] {
        confined(&world, &["--no-network"], code)
            .succeeds()
            .prints_exactly("vsock EACCES\nunix ok\n");
    }
}

#[test]
fn where_the_broker_cannot_act_the_command_is_not_started() {
    // As Docker's seccomp profile does, this refuses pidfd_getfd.
    const REFUSING: &str = "
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 438), (6, 0, 0, 0x50001), (6, 0, 0, 0x7fff0000)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *step) for step in steps))
assert ctypes.CDLL(None).prctl(22, 2, struct.pack('HP', 4, ctypes.addressof(code))) == 0
os.execvp(sys.argv[1], sys.argv[1:])";
    let under =
        ["unshare", "--map-root-user", "--mount", "--net", "/usr/bin/python3", "-c", REFUSING];
    for world in [World::new(), World::sandboxed(User::Caller)] {
        world.sh(&[], "echo ran").under(&under).succeeds().prints("ran");
        let outcome = world.sh(GUARDED, "echo ran").under(&under).exits(125).prints_exactly("");
        outcome.says("the guarded network cannot be enforced").says("--cap-add SYS_PTRACE");
    }
    let world = World::new().with_own_mounts();
    world.fusejail(&["doctor"]).under(&under).succeeds().prints("no  guarded network");
}

#[test]
fn resolvers_other_than_glibcs_get_their_answers() {
    const MUSL: &str = r#"#include <netdb.h>
        #include <stdio.h>
        int main(void) {
            struct addrinfo *to, hints = {.ai_socktype = SOCK_STREAM};
            if (getaddrinfo("db.test", "5432", &hints, &to)) return 1;
            int own = socket(to->ai_family, SOCK_STREAM, 0);
            char line[9];
            return connect(own, to->ai_addr, to->ai_addrlen) || puts(fgets(line, 8, fdopen(own, "r"))) < 0;
        }"#;
    const C_ARES: &str = "dns.resolve4('db.test', (error, [host]) =>
        net.connect(5432, host).once('data', (it) => { process.stdout.write(it); process.exit(); }))";
    for world in worlds().map(|world| world.using(&["node"])) {
        world.write("musl.c", MUSL);
        world.command("musl-gcc").args(["-static", "-o", "musl", "musl.c"]).succeeds();
        for command in [&["./musl"][..], &["node", "-e", C_ARES]] {
            let flags = ["--strict", "--allow-host", "db.test:5432"];
            world.run(&flags, command).succeeds().prints_exactly("welcome\n");
        }
    }
}
