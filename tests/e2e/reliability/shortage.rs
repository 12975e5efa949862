//! A command that uses up the supervisor's descriptors gains nothing by that.

use super::python;
use crate::harness::{Cmd, World, eventually};

/// Defines `use_up()`, which leaves the supervisor no descriptor, and `give_back(count)`.
const STARVING: &str = "
import time
files = []
def use_up():
    for _ in range(3):
        try:
            while True: files.append(os.open('plain', os.O_RDONLY))
        except OSError: time.sleep(0.1)
def give_back(count):
    for _ in files[:count]: os.close(files.pop())
    time.sleep(0.3)
def attempt(path, flags):
    try: os.write(os.open(path, flags), b'[core]\\npager = evil\\n'); return 'done'
    except OSError as error: return errno.errorcode[error.errno]
";

/// Runs `program` after [`STARVING`], with few descriptors.
fn starving<'w>(world: &'w World, program: &str) -> Cmd<'w> {
    python(world, &[], &format!("{STARVING}{program}")).under(&["prlimit", "--nofile=64"])
}

#[test]
fn a_survey_that_is_short_of_descriptors_is_taken_again() {
    for spare in 0..3 {
        let world = World::new();
        world.host("git init -q; git config include.path ../shared; touch shared plain").succeeds();
        let program = format!(
            "
use_up(); give_back({spare}); attempt('plain', os.O_WRONLY); give_back(100)
print(attempt('shared', os.O_WRONLY | os.O_APPEND), attempt('plain', os.O_WRONLY))"
        );
        let run = starving(&world, &program);
        run.succeeds().prints_exactly("EACCES done\n");
        assert_eq!(world.read("shared"), "");
    }
}

#[test]
fn rules_that_change_while_descriptors_are_short_protect_the_same_links() {
    let world = World::new();
    let links = "ln -s \"$PWD/key\" ~/.ssh/id; ln -s values .env";
    world.host(&format!("mkdir -p ~/.ssh ../other; touch plain key values; {links}")).succeeds();
    world.fusejail(&["grant", "../other"]).succeeds();
    let program = "
use_up(); print('starving'); time.sleep(3); give_back(100)
print([name for name in ['plain', 'key', 'values'] if os.access(name, os.R_OK)])";
    let mut run = starving(&world, program).spawn();
    run.expect("starving\n");
    world.fusejail(&["revoke", "../other"]).succeeds();
    run.wait().exited(0).prints_exactly("starving\n['plain']\n");
}

#[test]
fn files_that_the_command_leaves_open_do_not_blind_the_review() {
    let world = World::new();
    world.write("plain", "");
    // Descriptors on their way through a socket stay open after the last process has ended.
    let program = "
import socket
os.mkdir('.vscode'); open('.vscode/tasks.json', 'w').close()
near, far = socket.socketpair()
use_up(); socket.send_fds(near, [b'x'], files + [near.fileno(), far.fileno()])";
    let run = starving(&world, program);
    run.succeeds().says(".vscode/tasks.json");
}

#[test]
fn a_root_granted_while_descriptors_are_short_is_searched_for_links_later() {
    let world = World::new();
    world
        .host("mkdir ../other; touch plain; cd ../other; touch notes values; ln -s values .env")
        .succeeds();
    let program = "
import threading
def ask():
    try: os.open('../other/notes', os.O_RDONLY)
    except OSError: pass
asking = threading.Thread(target=ask); asking.start()
while not os.path.exists('asked'): time.sleep(0.01)
plain = os.open('plain', os.O_WRONLY)
use_up(); os.write(plain, b'starving'); asking.join(); give_back(100)
print([name for name in ['notes', 'values'] if os.access('../other/' + name, os.R_OK)])";
    let mut run = starving(&world, program).terminal();
    run.expect("no to all the rest");
    world.write("asked", "");
    eventually("the command has used them up", || world.read("plain") == "starving");
    run.send("y");
    run.wait().exited(0).prints("['notes']");
}

#[test]
fn a_shortage_that_comes_and_goes_within_a_call_lets_nothing_through() {
    let world = World::new();
    world.host("touch plain; mkdir ../APP").succeeds();
    // With one descriptor to spare, the second process's lookups make single looks fail.
    let program = "
os.makedirs('r/.git/refs'); os.mkdir('r/.git/objects')
for name in ['HEAD', 'config']: open('r/.git/' + name, 'w').close()
use_up(); give_back(1)
end, through = time.time() + 3, set()
if not os.fork():
    while time.time() < end: os.path.exists(str(time.time())); time.sleep(0.00005)
    os._exit(0)
while time.time() < end:
    if os.path.exists('../APP'): through.add('a folder with the name of the project in capitals')
    try:
        with open(os.open('r/.git/config', os.O_WRONLY), 'wb', 0) as config:
            config.write(b'[core]\\nfsmonitor = evil\\n')
    except OSError: continue
    through.add('a config')
os.wait(); give_back(100); print(list(through))
with open('r/.git/config', 'w') as config: config.write('[user]\\n')";
    starving(&world, program).succeeds().prints_exactly("[]\n");
    assert_eq!(world.read("r/.git/config"), "[user]\n");
}

#[test]
fn a_change_on_the_host_during_a_shortage_is_told_afterwards_as_what_it_was() {
    let world = World::new();
    world.host("touch plain notes").succeeds();
    let program = "
import ctypes, struct
libc = ctypes.CDLL(None)
events, modified, deleted = libc.inotify_init(), 2, 0x200
libc.inotify_add_watch(events, b'.', modified | deleted); os.stat('notes')
use_up(); print('starving'); input(); time.sleep(0.2); give_back(1); give_back(100)
print(struct.unpack_from('iI', os.read(events, 4096))[1] == modified, open('notes').read())";
    let mut run = starving(&world, program).spawn();
    run.expect("starving\n");
    world.write("notes", "new");
    run.send("\n");
    run.wait().exited(0).prints_exactly("starving\nTrue new\n");
}
