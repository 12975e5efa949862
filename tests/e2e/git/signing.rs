//! A commit that cannot be signed, and the ways on that the summary gives.

use super::{hint, repository, works};
use crate::harness::{World, eventually};

const COMMIT: &str = "git commit -qm Two --allow-empty";
const NOT_MADE: &str = "a commit was not made";

#[test]
fn the_summary_says_how_to_commit_unsigned() {
    let world = repository(World::new(), "git config --global commit.gpgsign true");
    let outcome = world.sh(&[], COMMIT).fails().says(NOT_MADE).never_shows("--socket");
    let advised = outcome.stderr.split('`').nth(1).unwrap();
    works(&world, &[], &format!("{advised} -qm Two --allow-empty")).never_shows(NOT_MADE);
    world.host("git log --format=%s").succeeds().prints_exactly("Two\nOne\n");

    // These fail before git tries to sign.
    world.write_executable(".git/hooks/commit-msg", "#!/bin/sh\ngrep -q Three $1\n");
    for command in [COMMIT, "git commit -qm Three"] {
        world.sh(&[], command).fails().never_shows(NOT_MADE);
    }
}

#[test]
fn the_hint_about_the_agent_gives_a_signed_commit() {
    for mut world in super::both_launchers().map(|world| repository(world, "")) {
        let socket = world.arg("~/agent.sock");
        world.set_env("SSH_AUTH_SOCK", &socket);
        let _agent = world.command("ssh-agent").args(["-D", "-a", &socket]).spawn();
        eventually("the agent's socket", || world.exists(&socket));
        let set_up = "ssh-keygen -qt ed25519 -N '' -f ~/.ssh/key; ssh-add -q ~/.ssh/key
            echo \"test@example.com $(cat ~/.ssh/key.pub)\" >~/signers
            git config --global gpg.format ssh; git config --global commit.gpgsign true";
        world.host(set_up).succeeds();
        for key in ["'~/.ssh/key.pub'", "'~/.ssh/key'", "\"key::$(cat ~/.ssh/key.pub)\""] {
            world.host(&format!("git config --global user.signingKey {key}")).succeeds();
            let failed = world.sh(&[], COMMIT).fails();
            works(&world, &hint(&failed, NOT_MADE), COMMIT).never_shows(NOT_MADE);
            world.host("git -c gpg.ssh.allowedSignersFile=~/signers verify-commit HEAD").succeeds();
        }

        // Nothing else there is shown, whatever a repository names.
        let set_up = "cp ~/.ssh/id_rsa ~/.ssh/false.pub; git config user.signingKey '~/.ssh/key.pub'
            git config --add user.signingKey '~/.ssh/false.pub'; git config --add user.signingKey '~/.ssh/id_rsa'";
        world.host(set_up).succeeds();
        let look =
            "cd ~/.ssh; cat key.pub key false.pub id_rsa; ls; echo x >>key.pub || echo x >new";
        let outcome = world
            .sh(&["--socket", &socket], look)
            .fails()
            .prints_exactly(&world.read("~/.ssh/key.pub"));
        outcome.leaks_nothing();
        world.sh(&[], "cat ~/.ssh/key.pub").fails();
    }
}
