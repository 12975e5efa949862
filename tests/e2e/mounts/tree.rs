//! What a mount holds, and changes of the rules while it stands.

use super::Mount;
use crate::harness::{SECRET, World, eventually};

#[test]
fn the_tree_holds_the_project_and_the_granted_roots_alone() {
    for world in World::for_each_user() {
        world.write("~/code/templates/base", "template\n");
        world.write(".env", SECRET);
        let before = world.surroundings();
        let mount = Mount::new(&world, &["--read", "../templates"]);
        let listed = mount.sh(r#"cd "$M"; find . ! -type d | sort"#).succeeds();
        let (secret, template) = (world.arg(".env"), world.arg("~/code/templates/base"));
        listed.prints_exactly(&format!(".{secret}\n.{template}\n"));
        let top = world.home.iter().nth(1).unwrap().to_str().unwrap();
        mount.sh(r#"ls -A "$M""#).succeeds().prints_exactly(&format!("{top}\n"));
        mount.sh("cp ../templates/base copy").succeeds();
        for refused in
            ["cat .env", "cat ../outside/secret", "touch ../templates/x", "mkdir ../../.x"]
        {
            mount.sh(refused).fails().leaks_nothing();
        }
        mount.sh(r#"ls "$M/etc/passwd""#).fails().says("No such file");
        mount.unmount().says_in_one_line(&["denied", ".env"]);
        assert_eq!(world.read("copy"), "template\n");
        world.surroundings().assert_same_as(&before);
    }
}

#[test]
fn a_missing_project_is_made_and_one_granted_file_can_be_saved_by_a_rename() {
    let world = World::new();
    world.write("../outside/list", "old\n");
    let mount = Mount::new(&world, &["--project", "../new", "--write", "../outside/list"]);
    mount.sh("touch here; sed -i s/old/new/ ../outside/list").succeeds();
    mount.unmount();
    assert!(world.exists("../new/here") && world.read("../outside/list") == "new\n");
}

#[test]
fn saved_grants_and_revokes_reach_a_mount_that_stands_inside_its_own_project() {
    for world in World::for_each_user() {
        world.write("../shared/notes", "notes\n");
        let mount = Mount::at(&world, "m", &[]);
        // Many at once, so that every thread of the daemon meets the mount point.
        let pry =
            "for n in $(seq 20); do (ls -lR; stat m M m/x; mkdir m; ln -s m l$n; cat l$n/x) & done
            wait; ls -A | grep -v '^l'; echo alive";
        let pry = format!("set +e; {pry}");
        mount.sh(&pry).succeeds().prints("alive").never_shows("\nm\n");
        let reads = || mount.sh("cat ../shared/notes").output().stdout == "notes\n";
        assert!(!reads());
        world.fusejail(&["grant", "../shared"]).succeeds();
        eventually("the grant applies", reads);
        let mut reader =
            mount.sh("exec 3< ../shared/notes; echo open; read -r _ || cat <&3").spawn();
        reader.expect("open");
        world.fusejail(&["revoke", "../shared"]).succeeds();
        eventually("the revoke applies", || !reads());
        reader.wait().exited(1).never_shows("notes\n");
        mount.unmount();
    }
}

#[test]
fn audit_allows_and_notes_what_would_be_denied() {
    let world = World::new();
    world.symlink("../outside/secret", "link");
    let mount = Mount::new(&world, &["--audit"]);
    mount.sh("cat link").succeeds().prints(SECRET);
    mount.sh(r#"ls "$M$HOME/.local/state/fusejail""#).fails();
    mount.unmount().says_in_one_line(&["would deny", "outside/secret"]);
}
