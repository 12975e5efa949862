//! Moves and edits that try to take a file out of its protection.

use super::token;
use crate::harness::{SECRET, World};

#[test]
fn a_repository_stays_protected_inside_another_ones_folder() {
    let world = World::new();
    world.host("git init -q library").succeeds();
    let before = world.snapshot("library");
    let script = "mkdir -p new/.git/objects && mv library new/.git/objects/ && cd new/.git/objects
                  echo planted >library/.git/hooks/pre-commit
                  echo planted >>library/.git/config
                  mv library $PROJECT/ && echo back";
    world.sh(&[], script).succeeds().says("Permission denied").prints("back");
    world.snapshot("library").assert_same_as(&before);
}

#[test]
fn a_secret_cannot_be_spoiled_in_order_to_read_the_rest() {
    let world = World::new();
    let content = format!("{SECRET} {}", token());
    world.write("settings", &content);
    world.write("notes", "one\n");
    let script = format!(
        "printf x | dd of=settings bs=1 seek={} conv=notrunc; cat settings
         truncate -s -20 settings; cat settings
         printf example >>settings; cat settings
         echo two >>notes; cat notes",
        content.find("ghp_").unwrap() + 10
    );
    world.sh(&[], &script).succeeds().leaks_nothing().prints_exactly("one\ntwo\n");
    assert_eq!(world.read("settings"), content);
    world.sh(&[], "echo new >settings && cat settings").succeeds().prints_exactly("new\n");
}
