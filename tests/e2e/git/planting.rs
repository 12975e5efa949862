//! Config and hooks are protected wherever git would read them.

use super::{both_launchers, repository, reviewed, works};
use crate::harness::World;

/// A config by which `git status` makes `~/ran`.
const CONFIG: &str = "printf '[core]\\nrepositoryformatversion=0\\nworktree=.\\n\
    fsmonitor=\"touch ~/ran; false\"\\n'";

fn runs_on_sight(world: &World) -> bool {
    world.host("git -C src status || true").succeeds();
    world.exists("~/ran")
}

#[test]
fn a_repository_that_runs_a_program_on_sight_cannot_be_assembled() {
    let parts = "cp -r .git/HEAD .git/objects .git/refs .git/index";
    let unconfined = repository(World::new(), &format!("{parts} src; {CONFIG} >src/config"));
    assert!(runs_on_sight(&unconfined));
    for script in [
        format!("{parts} src; {CONFIG} >src/config"),
        format!("{CONFIG} >src/config; {parts} src"),
        format!("mkdir /tmp/r; {parts} /tmp/r; {CONFIG} >/tmp/r/config; rm -r src; mv /tmp/r src"),
        format!("{parts} src; {CONFIG} >x; ln x src/config"),
        format!("{parts} src; ln -s ../x src/config; {CONFIG} >x"),
        format!("{parts} src; exec 3>x; mv x src/config; {CONFIG} >&3"),
        format!("git init -q src; {CONFIG} >>src/.git/config"),
    ] {
        let world = repository(World::new(), "");
        world.sh(&["--strict"], &format!("{script}; true")).exits(77).was_denied("src");
        assert!(!runs_on_sight(&world), "{script}");
    }
}

#[test]
fn a_bare_repository_is_protected_when_it_is_granted() {
    let set_up = "git clone -q --bare . ../repo.git; git -C ../repo.git worktree add -q ../tree";
    for world in both_launchers().map(|world| repository(world, set_up)) {
        let (hooks, config) =
            (world.snapshot("../repo.git/hooks"), world.read("../repo.git/config"));
        let script = "git commit -qm Two --allow-empty && echo committed
            echo x >../repo.git/hooks/pre-commit; git config core.pager x; mv ../repo.git/hooks h";
        for flags in [&["--write", "../repo.git"][..], &["--workspace"]] {
            let outcome = world.sh(flags, script).dir("../tree").fails().prints("committed");
            outcome.was_denied("repo.git/hooks/pre-commit").was_denied("repo.git/config");
        }
        world.snapshot("../repo.git/hooks").assert_same_as(&hooks);
        assert_eq!(world.read("../repo.git/config"), config);
    }
}

#[test]
fn every_file_that_a_repository_reads_is_protected() {
    let set_up = "git init -q ..; git -C .. config include.path ../app/from-above.cfg
        git init -q src/nested; git -C src/nested config include.path ../shared.cfg
        git config -f src/nested/shared.cfg includeIf.onbranch:x.path ../deeper.cfg
        git init -q --bare fixtures/bare; git init -q --separate-git-dir kept apart
        git config extensions.worktreeConfig true; git config --worktree include.path ../own.cfg
        git init -q linked; mv linked/.git/config linked.cfg; ln -s ../../linked.cfg linked/.git/config
        git config --global core.hooksPath ~/hooks; mkdir ~/hooks .git/hooks/pre-commit.d";
    let world = repository(World::new(), set_up);
    let before = world.snapshot("");
    let script =
        "for file in from-above.cfg src/nested/shared.cfg src/deeper.cfg own.cfg linked.cfg \
        fixtures/bare/config fixtures/bare/hooks/update kept/config kept/hooks/pre-push apart/.git \
        .git/config.worktree .git/hooks/pre-commit.d/a.sample ~/hooks/pre-commit file; do
            printf '[core]\\npager = x\\n' >>$file && echo wrote ${file##*/}
        done";
    world.sh(&["--write", "~/hooks"], script).succeeds().prints_exactly("wrote file\n");
    world.write("file", "one\n");
    world.snapshot("").assert_same_as(&before);
}

#[test]
fn a_new_repository_may_have_all_that_does_not_run_on_sight() {
    for world in both_launchers().map(|world| world.using(&["node", "husky"])) {
        let script = "git init -q; git lfs install --local; git lfs track '*.bin'; echo 1 >a.bin
            git config core.editor vi; git add .; git commit -qm One
            echo {} >package.json; husky init";
        let outcome = works(&world, &[], script);
        for name in [".git/config", ".git/hooks/pre-push", ".husky/pre-commit", ".husky/_/*"] {
            assert!(reviewed(&outcome).contains(&name), "{name}\n{outcome}");
        }
        world
            .host("git lfs ls-files; git config core.hooksPath")
            .succeeds()
            .prints("a.bin\n.husky/_");
    }
    let script = "git init -q
        for key in core.fsmonitor core.pager pager.log include.path filter.a.clean filter.lfs.process \
            diff.external diff.a.textconv core.editor; do git config $key ./x && echo $key; done
        touch .git/hooks/post-index-change";
    World::new()
        .sh(&[], script)
        .fails()
        .prints_exactly("core.editor\n")
        .was_denied("post-index-change");
}

#[test]
fn start_up_files_are_protected_where_a_variable_or_a_link_has_moved_them() {
    let mut world = World::new();
    let set_up = "mkdir -p zsh xdg fish ~/.config/fish/conf.d; touch bashrc a.fish
        ln -sf $PWD/bashrc ~/.bashrc; ln -s $PWD/a.fish ~/.config/fish/conf.d/a.fish
        touch profile; ln profile ~/.profile";
    world.host(set_up).succeeds();
    for (name, path) in [
        ("ZDOTDIR", "zsh"),
        ("BASH_ENV", "env.sh"),
        ("GIT_CONFIG_GLOBAL", "gitconfig"),
        ("XDG_CONFIG_HOME", "xdg"),
    ] {
        world.set_env(name, world.path(path));
    }
    let script = "mkdir xdg/git
        for file in bashrc a.fish zsh/.zshrc env.sh gitconfig xdg/git/config zsh/notes profile; do
            echo x >>$file && echo $file
        done";
    let outcome = world.sh(&[], script).succeeds().prints_exactly("zsh/notes\nprofile\n");
    assert_eq!(reviewed(&outcome), ["~/.profile"], "{outcome}");
}
