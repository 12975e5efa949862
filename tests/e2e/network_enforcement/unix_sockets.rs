//! Unix sockets: the command's own, the host's, and one that the user names.

use super::{GUARDED, confined, logged, standing};
use crate::harness::{User, World};
use crate::sandbox_launcher::on_old_landlock;

const HOST_SOCKETS: &str = "
def serve(name): (own := socket.socket(socket.AF_UNIX)).bind(name); own.listen(); echo(own)
outside = os.environ['OUTSIDE']
for name in [outside + '/agent', outside + '/other', '\\0' + outside]: serve(name)
(datagrams := socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)).bind('\\0' + outside)";

fn own_sockets_work_and_the_hosts_do_not(world: &World, flags: &[&str]) {
    const CODE: &str = "
import multiprocessing
outside = input()
for name in ['own', '\\0own' + os.getcwd()[-40:]]:
    (own := socket.socket(socket.AF_UNIX)).bind(name); own.listen(); echo(own); echoes(dial_unix(name))
os.remove('own'); os.symlink(outside + '/other', 'link')
for leave in [
    lambda: dial_unix(outside + '/other'), lambda: dial_unix('link'), lambda: dial_unix('\\0' + outside),
    lambda: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'x', '\\0' + outside),
    lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '\\0' + outside),
]:
    try: leave(); print('got through')
    except OSError: pass
os.remove('link')
echo(server := listen('127.0.0.1', 0)); echoes(dial(*server.getsockname()))
with multiprocessing.get_context('forkserver').Pool(1) as pool: print(pool.apply(abs, [-7]))";
    let _host = standing(world, HOST_SOCKETS);
    // A mount point in the world may be too long for the path of the fork server's socket.
    let run = confined(world, flags, CODE).env("XDG_RUNTIME_DIR", "");
    let outcome = run.stdin(world.arg(&world.outside)).succeeds();
    outcome.prints_exactly("7\n").never_shows("but pairs");
}

#[test]
fn own_sockets_work_and_the_hosts_stay_out_of_reach() {
    for world in [World::of(User::Ordinary), World::sandboxed(User::Ordinary)] {
        own_sockets_work_and_the_hosts_do_not(&world, &[]);
    }
}

#[test]
fn so_they_do_on_a_guarded_network() {
    super::worlds().for_each(|world| own_sockets_work_and_the_hosts_do_not(&world, GUARDED));
}

#[test]
fn so_they_do_with_an_old_landlock() {
    let sandboxed = || World::sandboxed(User::Ordinary);
    for (world, level) in
        [(World::new(), 0), (World::of(User::Ordinary), 4), (sandboxed(), 2), (sandboxed(), 6)]
    {
        own_sockets_work_and_the_hosts_do_not(&on_old_landlock(world, level), &[]);
    }
}

#[test]
fn a_named_socket_is_reached_and_logged_and_no_other_is() {
    const CODE: &str = "
attempt('named', lambda: echoes(dial_unix(os.environ['SSH_AUTH_SOCK'])))
attempt('relative', lambda: echoes(dial_unix('../outside/agent')))
try: dial_unix('../outside/other')
except OSError: print('refused')";
    for mut world in super::worlds() {
        let _host = standing(&world, HOST_SOCKETS);
        world.set_env("SSH_AUTH_SOCK", world.outside.join("agent"));
        for network in ["open", "guarded", "off"] {
            let flags = ["--socket", "../outside/agent", "--network", network];
            confined(&world, &flags, CODE)
                .succeeds()
                .prints_exactly("named ok\nrelative ok\nrefused\n");
            assert_eq!(
                logged(&world, "connect")[0]["path"],
                world.arg(world.outside.join("agent"))
            );
        }
        let refused = |flags: &[&str]| world.sh(flags, "echo ran").exits(125).prints_exactly("");
        refused(&["--socket", "../outside/secret"]).says("takes a Unix socket");
        refused(&["--socket", "../outside/none"]).says("No such file");
        refused(&["--socket", "../outside/agent", "--deny", "../outside"]).says("denied");
    }
}

#[test]
fn a_commit_is_signed_through_the_ssh_agent() {
    for mut world in [World::of(User::Ordinary), World::sandboxed(User::Ordinary)] {
        let socket = world.arg(world.home.with_file_name("agent"));
        world.set_env("SSH_AUTH_SOCK", &socket);
        let mut agent = world.command("ssh-agent").args(["-D", "-a", &socket]).spawn();
        agent.expect("Agent pid");
        let prepare = r#"ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/signing; ssh-add -q ~/.ssh/signing
            git init -q; git config --global gpg.format ssh; git config --global commit.gpgsign true
            git config --global user.signingkey "key::$(cat ~/.ssh/signing.pub)""#;
        world.host(prepare).succeeds();
        let commit = ["git", "commit", "--allow-empty", "-m", "signed"];
        world.run(&[], &commit).fails();
        world.run(&["--strict", "--socket", &socket], &commit).succeeds();
        world.host("git cat-file commit HEAD").succeeds().prints("BEGIN SSH SIGNATURE");
    }
}
