//! Files and folders that are held open while their names or their rules change.

use super::{python, token};
use crate::harness::{SECRET, World};

#[test]
fn a_file_being_replaced_never_seems_empty() {
    let program = "
with open('saved', 'w') as file: file.write('old')
found = os.open('saved', os.O_PATH)
with open('draft', 'w') as file: file.write('new')
os.rename('draft', 'saved')
try: print(os.fstat(found).st_size)
except OSError as error: print(errno.errorcode[error.errno])
print(os.stat('saved').st_size)";
    // A `stat` that has found the old file by name is repeated on this error.
    python(&World::new(), &[], program).succeeds().prints_exactly("ESTALE\n3\n");
}

#[test]
fn a_deleted_file_can_be_reopened_for_no_more_than_it_is_open_for() {
    let world = World::new();
    world.write("settings", format!("{SECRET} {}", token()));
    world.host("ln settings kept").succeeds();
    let script = "echo text >/tmp/input; exec </tmp/input; rm /tmp/input; cat /dev/stdin
                  echo changed >/dev/stdin || echo refused";
    world.sh(&[], script).succeeds().prints_exactly("text\nrefused\n");
    let program = "
found = os.open('settings', os.O_PATH)
os.unlink('settings')
print(open(f'/proc/self/fd/{found}').read())";
    python(&world, &[], program).fails().says("OSError").leaks_nothing();
}

#[test]
fn a_hard_link_outlives_a_deny_of_its_other_name() {
    let world = World::new();
    world.host("echo text >here; ln here other").succeeds();
    let script = "exec 3<here; stat other; echo opened
                  while cat other >/dev/null; do sleep 0.05; done
                  until cat <&3; do sleep 0.05; done";
    let mut run = world.sh(&[], script).spawn();
    run.expect("opened");
    world.fusejail(&["deny", "other"]).succeeds();
    run.wait().exited(0).prints("text\n");
}

#[test]
fn an_open_file_is_judged_by_where_it_has_been_moved() {
    let world = World::new();
    world.write("~/.tool/kept", "");
    world.fusejail(&["grant", "--write", &world.arg("~/.tool")]).succeeds();
    let script = "exec 3>~/.private 4>public; mv ~/.private ~/.tool/file; mv public ~/.private
                  echo before >&3; echo moved
                  while [ -e ~/.tool/kept ]; do sleep 0.05; done
                  echo after >&3; echo private >&4; cat ~/.private";
    let mut run = world.sh(&[], script).spawn();
    run.expect("moved");
    world.fusejail(&["revoke", &world.arg("~/.tool")]).succeeds();
    run.wait().exited(0).prints("private\n");
    assert_eq!(world.read("~/.tool/file"), "before\n");
}

#[test]
fn a_working_folder_survives_being_moved_away_and_back() {
    let world = World::new();
    world.write("folder/file", "text\n");
    let script = "cd folder; echo entered; while [ -e $PROJECT/folder ]; do sleep 0.05; done
                  echo missed; until [ -e $PROJECT/folder ]; do sleep 0.05; done; cat file";
    let mut run = world.sh(&[], script).spawn();
    run.expect("entered");
    world.host("mv folder ../away").succeeds();
    run.expect("missed");
    world.host("mv ../away folder").succeeds();
    run.wait().exited(0).prints("text");
}
