//! What people do with git all day passes under `--strict`, and leaves what it leaves unconfined.

use super::{both_launchers, repository, reviewed, works};
use crate::harness::World;

const CONFIG: &str = "git config pull.rebase true; git config push.default current
    git config core.autocrlf input; git config rerere.enabled true; git config color.ui auto
    git config merge.conflictStyle zdiff3; git config --unset rerere.enabled
    git config branch.main.description 'The main one'; git config commit.template .gitmessage
    git remote add --no-tags a https://example.invalid/a
    git remote add --mirror=push b git@example.invalid:b.git
    git remote add --tags -t one -t two -m one d ../d; git remote add -f e .
    git remote set-url --add --push a https://example.invalid/z
    git remote rename a origin; git remote remove b
    git branch -q --track topic e/main; git branch -m topic config; git branch -c config hooks
    git branch -qD config; git remote add --mirror=fetch c ssh://example.invalid/c";

const HISTORY: &str = "git sparse-checkout set src; git sparse-checkout disable
    git sparse-checkout set --sparse-index src
    git switch -qc side; echo two >>src/a; git stash -q; git stash pop -q; git commit -qam Two
    git switch -q main; echo b >src/b; git add src; git commit -qm Three
    git rebase -q main side; git gc -q; git maintenance run --quiet";

const STATE: &str = "cat .git/config .git/config.worktree; git log --all --format='%s %T %D' | sort
    git status --short";

#[test]
fn config_and_history_come_out_as_they_do_unconfined() {
    let script = format!("{HISTORY}\n{CONFIG}");
    let expected = repository(World::new(), &script).host(STATE).succeeds().stdout;
    for world in both_launchers().map(|world| repository(world, "")) {
        let outcome = works(&world, &[], &script);
        assert!(reviewed(&outcome).is_empty(), "{outcome}");
        world.host(STATE).succeeds().prints_exactly(&expected);
    }

    let world = repository(World::new(), "");
    works(&world, &["--stage"], &script);
    world.host("git config pull.rebase").exits(1);
    world.fusejail(&["apply"]).succeeds();
    world.host(STATE).succeeds().prints_exactly(&expected);
}

#[test]
fn a_key_that_runs_a_program_or_is_unknown_is_refused() {
    let world = repository(World::new(), "git config alias.mine status");
    let before = world.read(".git/config");
    let script = "for key in core.fsmonitor core.pager core.editor core.sshCommand core.worktree \
        alias.x alias.mine credential.helper diff.a.textconv filter.a.clean include.path \
        gpg.program remote.a.uploadpack url.a.insteadOf nobody.knows core.newKey; do
            git config $key ./x && echo set $key
        done
        git config submodule.a.update '!x' && echo set update
        git remote add a 'ext::sh -c x' && echo set helper
        git remote add a -- 'ssh://-oProxyCommand=x/a' && echo set option
        printf '[core]\\npager = x\\n' >>.git/config && echo set in place
        git config alias.mine";
    world
        .sh(&[], script)
        .succeeds()
        .prints_exactly("status\n")
        .says_in_one_line(&["git's config is not changed", "allow with --unprotect .git/config"]);
    assert_eq!(world.read(".git/config"), before);
}

#[test]
fn submodules_are_cloned_moved_and_removed() {
    let set_up = "git config --global protocol.file.allow always
        git clone -q . ../lib; git submodule -q add ../lib libs/one; git commit -qm Lib
        git submodule -q deinit --all; rm -r .git/modules";
    for world in both_launchers().map(|world| repository(world, set_up)) {
        let script = "git submodule -q update --init --recursive; git submodule -q sync
            git submodule -q add ../lib two; git commit -qm Two";
        works(&world, &["--read", "../lib"], script);
        world.host("git -C libs/one status -s; git -C two fetch -q; cat two/file").succeeds();
        works(&world, &[], "git mv two three; git commit -qm Moved; git rm -qf three");
        world
            .sh(&[], "cat libs/one/file; echo x >.git/modules/libs/one/hooks/pre-commit")
            .fails()
            .prints("one")
            .was_denied("hooks/pre-commit");
    }
}

#[test]
fn writing_what_a_file_holds_is_no_change() {
    let set_up = "echo true >.git/hooks/pre-commit; chmod 755 .git/hooks/pre-commit
        git config include.path ../shared.cfg; git config -f shared.cfg core.pager less
        git config core.hooksPath tools; mkdir tools; echo true >tools/pre-push; echo true >.envrc";
    let world = repository(World::new(), set_up);
    let before = world.snapshot("");
    let script = "git config core.hooksPath tools; chmod 755 .git/hooks/pre-commit
        for file in .git/hooks/pre-commit .git/config shared.cfg tools/pre-push .envrc; do
            cp -p $file /tmp/copy; cat /tmp/copy >$file; mv /tmp/copy $file
        done";
    let outcome = works(&world, &[], script);
    assert!(reviewed(&outcome).is_empty(), "{outcome}");
    world.snapshot("").assert_same_as(&before);

    for change in ["echo truer >", "printf tr >", "echo true >>", "chmod 644 ", "rm "] {
        world
            .sh(&["--strict"], &format!("{change}.git/hooks/pre-commit; true"))
            .exits(77)
            .was_denied(".git/hooks/pre-commit");
    }
    world.snapshot("").assert_same_as(&before);
}
