//! The command's own servers.

use super::{GUARDED, confined, logged, on_host, standing, worlds};
use crate::harness::eventually;

#[test]
fn a_server_is_reached_from_this_machine_and_only_a_published_one_from_others() {
    const SERVERS: &str = "
for server in [listen('::', 3000, dualstack_ipv6=True), listen('0.0.0.0', 3001), listen('127.0.0.1', 3002)]: echo(server)
echo(any := listen('127.0.0.1', 0)); echoes(dial(*any.getsockname()))
echoes(dial('localhost', 3000)); print('ready', flush=True); input()";
    const CLIENTS: &str = "
for host, port in [('127.0.0.1', 3000), ('::1', 3000), ('localhost', 3001), ('localhost', 3002),
                   ('10.77.0.1', 3000), ('fd77::1', 3000), ('10.77.0.1', 3001)]:
    attempt(f'{host} {port}', lambda: echoes(dial(host, port)))";
    for world in worlds() {
        let flags = [GUARDED, &["--publish", "3001", "--strict"]].concat();
        let mut run = confined(&world, &flags, SERVERS).spawn();
        run.expect("ready");
        on_host(&world, CLIENTS).succeeds().prints_exactly(
            "127.0.0.1 3000 ok\n::1 3000 ok\nlocalhost 3001 ok\nlocalhost 3002 ok\n\
             10.77.0.1 3000 ECONNREFUSED\nfd77::1 3000 ECONNREFUSED\n10.77.0.1 3001 ok\n",
        );
        run.send("\n");
        let outcome = run.wait().exited(0).says("listened on port 3001, for the local network");
        outcome.says_in_one_line(&["port 3000, port 3002", "this machine only"]);
        assert!(logged(&world, "listen").iter().any(|it| it["port"] == 3002));
        on_host(&world, "listen('0.0.0.0', 3001)").succeeds();
    }
}

#[test]
fn a_port_is_taken_inside_if_it_is_on_the_host_and_is_given_back() {
    const CODE: &str = "
attempt('bind', lambda: socket.socket().bind(('127.0.0.1', 3000)))
attempt('listen', lambda: listen('0.0.0.0', 3000))
attempt('shared', lambda: listen('127.0.0.1', 3000, reuse_port=True))
for _ in range(3): listen('127.0.0.1', 3001).close()
attempt('closed', lambda: dial('127.0.0.1', 3001)); input()
attempt('theirs', lambda: dial('127.0.0.1', 3001))";
    for world in worlds() {
        let _host = standing(&world, "own = listen('127.0.0.1', 3000, reuse_port=True)");
        let mut run = confined(&world, GUARDED, CODE).spawn();
        run.expect("bind EADDRINUSE\nlisten EADDRINUSE\nshared EADDRINUSE\nclosed ECONNREFUSED\n");
        let is_free = || on_host(&world, "listen('127.0.0.1', 3001)").output().status.success();
        eventually("the port is free", is_free);
        let _later = standing(&world, "own = listen('127.0.0.1', 3001)");
        run.send("\n").expect("theirs EACCES");
        run.wait().exited(0);
    }
}

#[test]
fn vite_serves_the_host_with_its_websocket_and_moves_on_from_a_taken_port() {
    const BROWSER: &str = "
import urllib.request
assert b'/@vite/client' in urllib.request.urlopen('http://localhost:5174/').read()
own = dial('localhost', 5174)
own.sendall(b'GET / HTTP/1.1\\r\\nHost: localhost\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\n'
    b'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\\r\\nSec-WebSocket-Version: 13\\r\\nSec-WebSocket-Protocol: vite-hmr\\r\\n\\r\\n')
heard = b''
while b'connected' not in heard: heard += own.recv(999) or sys.exit(heard)";
    for world in worlds().map(|world| world.using(&["node", "vite"])) {
        world.write("index.html", "<html><body>hello</body></html>");
        let _taken = standing(&world, "own = listen('::', 5173, dualstack_ipv6=True)");
        let mut run = world.run(GUARDED, &["vite"]).env("NO_COLOR", "1").spawn();
        run.expect("localhost:5174");
        on_host(&world, BROWSER).succeeds();
    }
}
