//! `fusejail shell`, in each real shell.

use crate::harness::{Cmd, World};

const SHELLS: [&str; 3] = ["bash", "zsh", "fish"];

/// A world whose package managers say where they ran, and with which words.
fn world() -> World {
    let mut world = World::new();
    let script = "#!/bin/sh\n[ -e \"$OUTSIDE/secret\" ] && at=host || at=jail\n\
        printf '%s' \"$at\"; printf ' [%s]' \"$@\"; echo; exit ${STATUS:-0}\n";
    for name in ["npm", "npx", "pnpm", "yarn", "cargo", "pipx", "copier"] {
        world.write_executable(format!("~/tools/bin/{name}"), script);
    }
    world.add_to_path(world.path("~/tools/bin"));
    world
}

fn typed<'w>(world: &'w World, shell: &str, line: &str) -> Cmd<'w> {
    let load = match shell {
        "fish" => "fusejail shell fish | source".into(),
        _ => format!("eval \"$(fusejail shell {shell})\""),
    };
    let load = load.replacen("fusejail", world.program().to_str().unwrap(), 1);
    world.command(shell).args(["-c", &format!("{load}\n{line}")])
}

#[test]
fn what_runs_a_strangers_code_is_jailed_and_the_rest_runs_as_before() {
    let world = world();
    let lines = "npm i 'a b' '' '*'; npx -- x; yarn; pnpm ms; cargo generate; pipx run x; copier copy; \
        npm whoami; pnpm -r publish; cargo build; pipx list; command npm i";
    let expected = "jail [i] [a b] [] [*]\njail [--] [x]\njail []\njail [ms]\njail [generate]\n\
        jail [run] [x]\njail [copy]\nhost [whoami]\nhost [-r] [publish]\nhost [build]\nhost [list]\nhost [i]\n";
    for shell in SHELLS {
        typed(&world, shell, lines).succeeds().prints_exactly(expected);
    }
}

#[test]
fn statuses_stay_and_a_global_install_says_how_to_proceed() {
    let world = world();
    for shell in SHELLS {
        typed(&world, shell, "npm test").env("STATUS", "3").exits(3);
        typed(&world, shell, "npm login").env("STATUS", "4").exits(4);
        typed(&world, shell, "yo code").exits(127).says("yo: command not found");
        typed(&world, shell, "npm i -g ms")
            .exits(125)
            .says("command npm i -g ms")
            .never_shows("[i]");
    }
}

#[test]
fn nothing_is_jailed_twice_and_a_prompt_can_tell() {
    let world = world();
    for shell in SHELLS {
        world.write("functions", world.fusejail(&["shell", shell]).succeeds().stdout);
        let line = "source ./functions; npm i; echo $FUSEJAIL_ACTIVE";
        world.run(&["--quiet"], &[shell, "-c", line]).succeeds().prints_exactly("jail [i]\n1\n");
    }
}

#[test]
fn real_npm_completes_words_and_answers_in_the_home_folder() {
    let world = World::new().using(&["node"]);
    let line = "source <(npm completion); COMP_LINE='npm outd' COMP_POINT=8 COMP_CWORD=1; \
        COMP_WORDS=(npm outd); _npm_completion; echo \"${COMPREPLY[@]}\"";
    typed(&world, "bash", line).succeeds().prints_exactly("outdated\n").never_shows("fusejail");
    let version = world.host("npm --version").succeeds().stdout;
    typed(&world, "bash", "npm --version").dir(&world.home).succeeds().prints_exactly(&version);
}
