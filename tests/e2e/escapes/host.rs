//! What a run shares with the host: sockets, the terminal, and what is left afterwards.

use std::io::ErrorKind;
use std::os::unix::net::UnixListener;

use rustix::process::Signal;

use crate::harness::{World, eventually};

/// Shows that the command's own sockets work, then connects to the address in its argument.
const CONNECT: &str = r#"
import socket, sys
a, b = socket.socketpair()
a.send(b"pair works")
print(b.recv(20).decode(), flush=True)
socket.socket(socket.AF_UNIX).connect(sys.argv[1].replace("@", "\0"))
"#;

#[track_caller]
fn assert_unreachable(world: &World, flags: &[&str], listener: &UnixListener, address: &str) {
    let command = ["/usr/bin/python3", "-c", CONNECT, address];
    listener.set_nonblocking(true).unwrap();
    world.command("env").args(command).succeeds();
    listener.accept().unwrap();
    world.run(flags, &command).fails().prints("pair works");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock, "{address}");
}

#[test]
fn a_socket_of_the_host_cannot_be_reached_wherever_it_lies() {
    for mut world in World::for_each_launcher() {
        world.add_to_path("~/bin");
        for folder in [".", "../outside", "../granted", "~/bin"] {
            let path = world.arg(world.mkdir(folder).join("socket"));
            world.mkdir("../granted");
            let listener = UnixListener::bind(&path).unwrap();
            assert_unreachable(&world, &["--write", "../granted"], &listener, &path);
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_abstract_socket_of_the_host_cannot_be_reached() {
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::net::SocketAddr;

    for world in World::for_each_launcher() {
        let name = world.arg("socket");
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap());
        assert_unreachable(&world, &[], &listener.unwrap(), &format!("@{name}"));
    }
}

#[test]
fn an_empty_project_stays_empty_even_after_sigkill() {
    for world in World::for_each_launcher() {
        world.run(&[], &["ls", "-A"]).succeeds().prints_exactly("");
        let before = world.surroundings();
        let script = "echo x >/tmp/x; echo x >~/.x; setsid sleep 1000 & echo ready; sleep 1000";
        let mut running = world.sh(&[], script).spawn();
        running.expect("ready").signal(Signal::KILL);
        running.wait();
        eventually("no process is left", || world.processes().is_empty());
        assert!(world.mounts().is_empty());
        assert!(world.snapshot(".").entries.is_empty());
        world.surroundings().assert_same_as(&before);
    }
}

#[test]
fn the_command_follows_the_terminal_and_ends_on_ctrl_c() {
    for world in World::for_each_launcher() {
        let script = "trap 'stty size' WINCH; stty size; while :; do sleep 1000 & wait; done";
        let mut terminal = world.sh(&[], script).terminal();
        terminal.expect("24 80");
        terminal.resize(40, 120).expect("40 120").send("\x03");
        eventually("the run has ended", || !terminal.is_running());
        assert!(terminal.is_cooked());
        terminal.wait().exited(130);
        eventually("no process is left", || world.processes().is_empty());
        assert!(world.mounts().is_empty());
    }
}
