use super::leads_with;
use crate::harness::World;

const KEEP: [&str; 1] = ["--keep-home"];
const STAGED: [&str; 2] = ["--keep-home", "--stage"];

#[test]
fn the_home_lasts_for_its_project_and_apart_from_the_real_one() {
    for world in World::for_each_launcher() {
        let script = "set -e; mkdir -p ~/.tool ~/.config/tool ~/go; t=${TMPDIR:-/tmp}
            echo a > ~/.tool/a; echo b > $t/b; mv $t/b ~/.config/tool; echo c > ~/go/c; touch $t/gone";
        world.sh(&KEEP, script).succeeds().never_shows("discarded");
        let read = "cat ~/.tool/a ~/.config/tool/b ~/go/c && ls -A ~ | grep tool && ! ls ${TMPDIR:-/tmp}/gone";
        world.sh(&KEEP, read).succeeds().prints_exactly("a\nb\nc\n.tool\n");
        world.sh(&[], read).fails().prints_exactly("");
        world.sh(&KEEP, read).dir("../outside").fails().prints_exactly("");
        assert!(!world.exists("~/.tool") && !world.exists("~/go"));
        world
            .sh(&KEEP, "cat ~/.ssh/id_rsa ~/.npmrc")
            .fails()
            .prints("init-license")
            .leaks_nothing();
    }
}

#[test]
fn the_hint_for_a_link_into_the_home_can_be_followed() {
    let world = World::new();
    let script = "mkdir ~/.tool; echo a > ~/.tool/a; ln -sf ~/.tool/a link";
    leads_with(world.sh(&[], script).succeeds(), "discarded; keep with --keep-home");
    leads_with(world.sh(&KEEP, script).succeeds(), "works only in the jail");
    world.sh(&KEEP, "cat link").succeeds().prints_exactly("a\n").never_shows("only in the jail");
}

#[test]
fn two_runs_share_it_at_once_and_it_is_not_pruned_meanwhile() {
    let world = World::new();
    let script =
        "echo one > ~/.one; echo ready; until test -s ~/.two; do sleep 0.1; done; cat ~/.two";
    let mut first = world.sh(&KEEP, script).spawn();
    first.expect("ready");
    world.fusejail(&["prune", "--homes"]).succeeds().says("in use");
    world.sh(&KEEP, "cat ~/.one; echo two > ~/.two").succeeds().prints("one");
    first.wait().exited(0).prints("two");
}

#[test]
fn start_up_files_are_never_kept() {
    let world = World::new();
    let script = "echo x > ~/.zshrc; mkdir -p ~/.other/fish; echo x > ~/.other/fish/config.fish
        rm -rf ~/.config; ln -s .other ~/.config; echo kept > ~/.plain";
    world.sh(&["--keep-home", "--unprotect", "~/.zshrc"], script).succeeds();
    world
        .sh(&KEEP, "cat ~/.zshrc ~/.config/fish/config.fish ~/.plain")
        .fails()
        .prints_exactly("kept\n");
}

#[test]
fn a_run_with_a_socket_or_a_token_has_a_home_of_its_own() {
    let world = World::new();
    let _listener = std::os::unix::net::UnixListener::bind(world.path("../agent")).unwrap();
    world.sh(&KEEP, "echo planted > ~/.settings").succeeds();
    for held in [["--socket", "../agent"], ["--token", "AGENT_KEY=api.example.com"]] {
        let run =
            |script| world.sh(&[&KEEP[..], &held].concat(), script).env("AGENT_KEY", "a-fake-key");
        run("cat ~/.settings ~/.session; echo talk > ~/.session").succeeds().prints_exactly("");
        run("cat ~/.session").succeeds().prints("talk");
    }
    world.sh(&KEEP, "cat ~/.session ~/.settings").fails().prints_exactly("planted\n");
}

#[test]
fn a_staged_runs_changes_wait_for_the_apply() {
    for world in World::for_each_user() {
        let fill = "mkdir -p ~/.t/locked ~/.t/old; cd ~/.t; for f in same edit move gone out old/f locked/f
            do echo $f > $f; done; chmod 555 locked";
        world.sh(&KEEP, fill).succeeds();
        let list = || {
            world.sh(&KEEP, "cd ~/.t; grep -r . | sort; stat -c %a locked same").succeeds().stdout
        };
        let before = list();
        let change =
            "set -e; cd ~/.t; cat same; echo more >> edit; mv move moved; echo more >> moved
            rm -r gone old; mkdir -p new; echo new > new/f; chmod 555 new; chmod 600 same
            mv out $PROJECT; echo more >> $PROJECT/out";
        world.sh(&STAGED, change).succeeds().prints("same");
        assert_eq!(list(), before);
        world.fusejail(&["discard"]).succeeds();
        assert_eq!(list(), before);

        world.sh(&STAGED, change).succeeds();
        world.sh(&KEEP, "echo meanwhile > ~/.t/other").succeeds();
        world.fusejail(&["apply"]).succeeds();
        let expected = "edit:edit edit:more locked/f:locked/f moved:more moved:move new/f:new \
            other:meanwhile same:same 555 600";
        assert_eq!(list().split_whitespace().collect::<Vec<_>>().join(" "), expected);
        world.fusejail(&["prune", "--homes"]).succeeds().says("1 kept home");
    }
}

#[test]
fn the_home_goes_with_the_one_folder_that_a_new_run_leaves() {
    let world = World::new();
    let new = |flags: &[&str], script: &str| {
        let script = format!("{script}; echo cached > ~/.cached");
        world.sh(&[flags, &["--new"]].concat(), &script).dir("~/code").succeeds()
    };
    let read = |folder| world.sh(&KEEP, "cat ~/.cached").dir(folder);
    new(&KEEP, "mkdir draft; mv draft site");
    read("../site").succeeds();
    new(&KEEP, "! test -e ~/.cached && mkdir a b").says("was not kept");
    read("../a").fails();
    new(&STAGED, "mkdir staged; touch staged/file");
    world.fusejail(&["apply"]).dir("~/code").succeeds();
    read("../staged").succeeds();
}

#[test]
fn runs_shows_its_size_and_prune_removes_it_only_when_told_to() {
    let world = World::new();
    world.sh(&KEEP, "head -c 3000000 /dev/urandom > ~/.big").succeeds();
    world.sh(&KEEP, "touch ~/.small").dir("../outside").succeeds();
    world.fusejail(&["runs"]).succeeds().prints("MB  ~/code/app");
    let runs = world.fusejail(&["runs", "--json"]).succeeds().json();
    assert!(runs[1]["home_bytes"].as_u64().unwrap() >= 3_000_000, "{runs:?}");
    world.fusejail(&["prune", "--keep", "0"]).succeeds().says("fusejail prune --homes");
    world.fusejail(&["prune", "--homes", "--older-than", "1"]).succeeds();
    world.sh(&KEEP, "test -e ~/.big").succeeds();
    world.fusejail(&["prune", "--home", "."]).succeeds().says("1 kept home");
    world.sh(&KEEP, "test -e ~/.big").fails();
    world.sh(&KEEP, "test -e ~/.small").dir("../outside").succeeds();
}

#[test]
fn what_one_run_plants_there_does_not_get_another_packages_grants() {
    let mut world = World::new();
    world.add_to_path("~/.local/bin");
    world.fusejail(&["grant", "--for", "cat", "../outside"]).succeeds();
    let plant = "mkdir -p ~/.local/bin; cp /bin/echo ~/.local/bin/cat";
    world.sh(&KEEP, plant).succeeds().says_in_one_line(&["kept", "~/.local/bin"]);
    world.sh(&KEEP, "cat planted").succeeds().prints("planted").never_shows("kept");
    world.run(&KEEP, &["cat", "../outside/secret"]).succeeds().prints(crate::harness::SECRET);
}
