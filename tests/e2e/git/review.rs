//! The `review` line names what tools will execute, by whatever way it got there.

use super::{repository, reviewed};
use crate::harness::World;

/// Both a plain run of `script` and a staged one name all of `names`.
#[track_caller]
fn names(set_up: &str, script: &str, names: &[&str]) {
    let world = repository(World::new(), set_up);
    for flags in [&["--strict", "--stage"][..], &["--strict"]] {
        let outcome = world.run(flags, &["sh", "-ec", script]).succeeds();
        for name in names {
            assert!(reviewed(&outcome).contains(name), "expected {name}\n{outcome}");
        }
    }
}

#[test]
fn hooks_in_the_working_tree_are_allowed_and_named() {
    let write = "mkdir -p tools/hooks; echo x >tools/hooks/pre-commit";
    for set_up in [
        "git config core.hooksPath tools/hooks",
        "git config --global core.hooksPath tools/hooks",
        "git config include.path more; git config -f .git/more core.hooksPath $PWD/tools/hooks",
        "git init -q ..; git -C .. config core.hooksPath app/tools/hooks",
        "rm -r .git/hooks; ln -s ../tools/hooks .git/hooks",
        "ln -s ../../tools/hooks/pre-commit .git/hooks/pre-push",
    ] {
        names(set_up, write, &["tools/hooks/pre-commit"]);
    }
}

#[test]
fn links_and_moves_lead_to_what_is_named() {
    let script = "git init -q new; rm -r new/.git/hooks; ln -s ../h new/.git/hooks
        mkdir new/h; echo x >new/h/pre-commit
        echo x >>hard; echo x >>env.sh; echo x >>check.sh; chmod +x tools/pre-push
        mkdir /tmp/v; echo {} >/tmp/v/tasks.json; mv /tmp/v .vscode
        mkdir settings; echo {} >settings/settings.local.json; ln -s settings .claude";
    let set_up = "echo 'sh check.sh' >.git/hooks/pre-commit; ln .git/hooks/pre-commit hard
        touch env.sh check.sh; ln -s env.sh .envrc
        git config core.hooksPath tools; mkdir tools; touch tools/pre-push";
    let expected = "new/.git/hooks/pre-commit new/h/pre-commit .git/hooks/pre-commit .envrc env.sh \
        check.sh tools/pre-push .vscode/tasks.json .claude/settings.local.json";
    names(set_up, script, &Vec::from_iter(expected.split(' ')));
}

#[test]
fn the_helpers_of_a_hook_are_named() {
    let set_up = r#"mkdir -p hooks/pre-commit.d tools more 'my scripts'
        git config core.hooksPath hooks; ln -s ../tools/push hooks/pre-push
        echo 'for f in "$0".d/* more/*.sh; do sh $f; done; sh check "my scripts/x"' >hooks/pre-commit
        echo '. "$(dirname "$(readlink -f "$0")")/lib.sh"' >tools/push"#;
    let script = "touch hooks/pre-commit.d/a more/b.sh check tools/lib.sh 'my scripts/x'";
    names(set_up, script, &["hooks/pre-commit.d/a", "more/b.sh", "check", "tools/lib.sh", "my"]);
}

#[test]
fn no_number_of_files_hides_another() {
    let script = "mkdir -p .husky .github/workflows; cd .husky; touch $(seq 2000); rm *
        cd ../.github/workflows; touch $(seq 100); cd ../..; echo x >.envrc; echo {} >src/.mcp.json";
    names("", script, &[".envrc", "src/.mcp.json", ".github/workflows/*"]);
}

#[test]
fn the_settings_of_agents_and_editors_are_named() {
    let files = [
        ".claude/settings.local.json",
        ".codex/config.toml",
        ".cursor/hooks.json",
        ".gemini/settings.json",
        ".zed/tasks.json",
        "opencode.json",
    ];
    let script = format!("for f in {}; do mkdir -p $(dirname $f); echo >$f; done", files.join(" "));
    names("", &script, &files);
}
