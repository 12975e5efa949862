//! The diff, the tree and the question.

use super::*;

#[test]
fn git_applies_the_patch_to_the_same_result() {
    let (world, patched) = (World::new(), World::new());
    let first = r#"mkdir -p src/deep gone was-folder; echo a > src/a; seq 40 > src/deep/b; echo x > gone/x
        echo y > was-folder/y; printf 'no end' > bare; printf 'a\r\nb\r\n' > crlf; printf '\0\1' > binary
        printf '\0' > old-binary; : > old-empty; echo t > tool; ln -s tool link; echo f > to-link
        echo was > was-file; echo 1 > left; echo 2 > right; echo e > emptied"#;
    world.host(first).succeeds();
    patched.host(first).succeeds();
    let script = r#"mv src lib; sed -i 's/^20$/twenty/' lib/deep/b; rm -r gone was-folder old-binary old-empty
        echo file > was-folder; printf ' yet' >> bare; printf 'c\r\n' >> crlf; head -c 999 /bin/sh >> binary
        cp /bin/sh new-binary; : > empty; : > emptied; chmod +x tool; ln -sf bare link; ln -sf tool to-link
        rm was-file; mkdir was-file; echo in > was-file/in; mv left t; mv right left; mv t right
        for name in 'two words' 'é"\' "$(printf 'a\tb\nc\377')" -dash; do echo odd > "./$name"; done
        : > 'empty one'; echo note > $OUTSIDE/note"#;
    world.run(&["--stage", "--write", "../outside"], &["sh", "-ec", script]).succeeds();
    let patch = world.arg("~/changes.patch");
    world.host("$FUSEJAIL diff > ~/changes.patch").succeeds().says("leaves out 1 file");
    assert!(world.read(&patch).contains("rename from src/a\n"));
    patched.command("git").args(["apply", &patch]).succeeds();
    world.fusejail(&["apply"]).succeeds();
    patched.snapshot("").assert_same_as(&world.snapshot(""));
}

#[test]
fn nothing_in_a_file_or_its_name_acts_on_a_terminal() {
    let world = World::new();
    stage(
        &world,
        r#"printf 'a\033[2J\rb\302\233\n' > "$(printf 'x\033]0;t\007')"; ln -s "$(printf '\033c')" l"#,
    );
    for args in [&["diff"][..], &["diff", "--stat"]] {
        let shown = world.fusejail(args).env("NO_COLOR", "1").terminal().wait();
        shown.exited(0).prints(r"x\x1b]0;t\x07").never_shows("\x1b").never_shows("\u{9b}");
    }
    world.fusejail(&["diff"]).terminal().wait().prints("\x1b[32m+a\\x1b[2J\\x0db");
}

#[test]
fn the_question_follows_a_folded_tree() {
    let world = World::new();
    world.host("echo old > notes; echo old > gone").succeeds();
    let script =
        "mkdir -p node_modules/p .husky; for n in 1 2 3; do echo $n > node_modules/p/$n; done
        echo new > notes; rm gone; echo run > .husky/pre-commit";
    let ask = || {
        let mut terminal = world.sh(STAGE, script).env("NO_COLOR", "1").terminal();
        for line in
            ["- gone", "+ node_modules/  3 added", "~ notes", "! .husky/pre-commit", "later?"]
        {
            terminal.expect(line);
        }
        terminal
    };
    for (key, is_kept) in [("x", false), ("\x03", true), ("k", true)] {
        let mut terminal = ask();
        terminal.send(key);
        terminal.wait().exited(0);
        assert_eq!((staged_run(&world).is_some(), world.read("notes")), (is_kept, "old\n".into()));
    }
    let mut terminal = ask();
    terminal.send("d").expect("+new").expect("later?").send("a").expect("applied run");
    assert!(terminal.is_cooked());
    terminal.wait().exited(0);
    assert_eq!(world.read("notes"), "new\n");
}

#[test]
fn a_grant_given_during_the_run_holds_for_its_apply() {
    let world = World::new();
    let mut terminal = world.sh(STAGE, "echo x > $OUTSIDE/new").terminal();
    terminal.expect("never");
    // Keys that come too soon after a question are dropped.
    crate::harness::eventually("the answer is taken", || {
        std::thread::sleep(std::time::Duration::from_millis(300));
        terminal.send("y").so_far().contains("later?")
    });
    crate::harness::eventually("the run ends", || !terminal.send("k").is_running());
    assert!(!world.exists("../outside/new"));
    world.fusejail(&["apply"]).succeeds();
    assert_eq!(world.read("../outside/new"), "x\n");
}

#[test]
fn a_new_repositorys_config_is_flagged_if_it_runs_a_program() {
    for flags in [STAGE, &[]] {
        let world = World::new();
        world.sh(flags, "git init -q plain").succeeds().never_shows(".git/config");
        let script = "git init -q; git config core.hooksPath ./x";
        world.sh(flags, script).succeeds().says_in_one_line(&[".git/config", "execute"]);
    }
}

#[test]
fn a_patch_comes_with_a_warning_where_it_would_mislead() {
    let world = World::new();
    world.host("git init -q ..; echo a > a").succeeds();
    stage(&world, "echo generated >> a");
    world.host("echo mine >> a").succeeds();
    let shown = world.fusejail(&["diff"]).succeeds();
    shown.says("1 file changed since the run").says("git apply --directory=app");
}
