//! Husky, pre-commit, lefthook and git-lfs in a repository that is there already.

use super::{hint, repository, reviewed, works};
use crate::harness::{Outcome, User, World};

const KEYS: &str = "no to all the rest";
const NOT_INSTALLED: &str = "git hooks are not installed";

struct Installer {
    tools: &'static [&'static str],
    set_up: &'static str,
    command: &'static str,
    /// What the question shows.
    shown: &'static str,
}

/// With each, a commit on the host makes the file `hooked`.
const INSTALLERS: [Installer; 3] = [
    Installer {
        tools: &["node", "husky"],
        set_up: r#"echo '{"scripts": {"test": "touch hooked"}}' >package.json"#,
        command: "husky init",
        shown: "core.hooksPath = .husky/_",
    },
    Installer {
        tools: &["pre-commit"],
        set_up: "echo 'repos: [{repo: local, hooks: [{id: a, name: a, entry: touch hooked, \
            language: system, always_run: true}]}]' >.pre-commit-config.yaml; git add .
            echo true >.git/hooks/pre-commit",
        command: "pre-commit install",
        shown: "the git hook pre-commit",
    },
    Installer {
        tools: &["node", "lefthook"],
        set_up: "echo 'pre-commit: {commands: {a: {run: touch hooked}}}' >lefthook.yml",
        command: "lefthook install",
        shown: "the git hook pre-commit",
    },
];

impl Installer {
    fn world(&self, world: World) -> World {
        repository(world.using(self.tools), self.set_up)
    }
}

fn is_hooked(world: &World) -> bool {
    world.host("echo more >>file; git commit -qam More").succeeds();
    world.exists("hooked")
}

/// Runs `script` on a terminal, where it must ask just these questions, and types each one's key.
#[track_caller]
fn answer(world: &World, flags: &[&str], script: &str, answers: &[(&str, &str)]) -> Outcome {
    let mut terminal = world.sh(flags, script).terminal();
    for (shown, key) in answers {
        terminal.expect(shown).expect(KEYS).send(key);
    }
    let outcome = terminal.wait();
    let questions = outcome.stdout.matches(KEYS).count();
    outcome.check(questions == answers.len(), "no more questions")
}

#[test]
fn each_installer_takes_one_key_and_none_the_second_time() {
    for installer in INSTALLERS {
        let world = installer.world(World::new());
        answer(&world, &["--strict"], installer.command, &[(installer.shown, "y")]).exited(0);
        assert!(is_hooked(&world), "{}", installer.command);
        let outcome = works(&world, &[], installer.command);
        assert!(reviewed(&outcome).is_empty(), "{outcome}");
    }
}

#[test]
fn without_a_terminal_the_summary_gives_a_flag_that_is_enough() {
    for installer in INSTALLERS {
        let world = installer.world(World::new());
        let refused = world.sh(&[], installer.command).output();
        assert!(!is_hooked(&world), "{refused}");
        works(&world, &hint(&refused, NOT_INSTALLED), installer.command);
        assert!(is_hooked(&world), "{refused}");
    }
}

#[test]
fn the_flag_covers_all_the_hooks_of_an_installer_that_has_several() {
    let set_up = "for hook in pre-commit pre-push; do
        echo \"$hook: {commands: {a: {run: touch hooked}}}\"; done >lefthook.yml";
    for (command, topic) in
        [("lefthook install", NOT_INSTALLED), ("git lfs install --local", "config is not changed")]
    {
        let world = repository(World::new().using(&["node", "lefthook"]), set_up);
        let refused = world.sh(&[], command).fails();
        let outcome = works(&world, &hint(&refused, topic), command);
        assert!(reviewed(&outcome).contains(&".git/hooks/pre-push"), "{outcome}");
        works(&world, &[], command);
    }
    let world = repository(World::new(), "");
    world.sh(&["--unprotect", ".git"], "true").exits(125).says("is a folder");
}

#[test]
fn lefthook_cannot_take_a_hook_away_or_change_it() {
    let world = INSTALLERS[2].world(World::new());
    world.host("lefthook install; echo '# mine' >>.git/hooks/pre-commit").succeeds();
    let hooks = world.snapshot(".git/hooks");
    for command in ["lefthook uninstall", "lefthook install -f || true"] {
        world.sh(&["--strict"], command).exits(77).was_denied(".git/hooks/pre-commit");
        world.snapshot(".git/hooks").assert_same_as(&hooks);
    }
}

#[test]
fn a_yes_covers_only_what_was_shown() {
    let script = "git config core.pager one; git config core.pager two; git config core.pager two
        echo a >.git/hooks/pre-push; echo b >.git/hooks/pre-commit
        printf '[alias]\\nx = \"!\\033[2Jthree\"\\n' >>.git/config; true";
    let answers = [
        ("core.pager = one", "y"),
        ("core.pager = two", "n"),
        ("the git hook pre-push", "y"),
        ("the git hook pre-commit", "n"),
        ("three", "y"),
    ];
    for world in [World::new(), World::sandboxed(User::Caller)].map(|world| repository(world, "")) {
        answer(&world, &[], script, &answers).exited(0).never_shows("\x1b[2Jthree");
        world
            .host("git config core.pager; git config alias.x; ls .git/hooks | grep -v sample")
            .succeeds()
            .prints_exactly("one\n!\x1b[2Jthree\npre-push\n");
        world.sh(&[], "echo c >.git/hooks/pre-push").fails().was_denied("pre-push");
    }
}

#[test]
fn a_yes_in_a_staged_run_still_counts_when_it_is_applied() {
    for installer in INSTALLERS {
        let world = installer.world(World::new());
        let mut terminal = world.sh(&["--stage"], installer.command).terminal();
        terminal.expect(installer.shown).expect(KEYS).send("y");
        terminal.expect("will be executed by tools").expect("[k]").send("k");
        terminal.wait().exited(0);
        assert!(!is_hooked(&world), "{}", installer.command);
        world.fusejail(&["apply"]).succeeds();
        assert!(is_hooked(&world), "{}", installer.command);
    }
}
