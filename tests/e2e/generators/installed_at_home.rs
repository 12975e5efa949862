//! Node and Python installed under the home folder, the way version managers lay them out.

use super::listed::CREATE_VITE;
use super::*;
use crate::harness::tool;

/// A whole Python, which finds its standard library beside itself.
const PYTHON: &str = "~/.pyenv/versions/3";

fn install_python(world: &World) {
    let script = r#"
        python=$(readlink -f /usr/bin/python3)
        mkdir -p "$PREFIX/bin" "$PREFIX/lib"
        cp "$python" "$PREFIX/bin/python3"
        cp -RL "/usr/lib/${python##*/}" "$PREFIX/lib" 2>/dev/null || true
        "$PREFIX/bin/python3" -c 'import os; print(os.__file__)'"#;
    world.host(script).env("PREFIX", world.path(PYTHON)).succeeds().prints(&world.arg(PYTHON));
}

#[test]
fn node_with_a_global_package() {
    let mut world = world(User::Caller, Layout::ProjectInHome, &[]);
    let script = r#"
        mkdir -p ~/.nvm/versions/node
        cd ~/.nvm/versions/node
        cp -al "$NODE" v24 2>/dev/null || { rm -rf v24; cp -a "$NODE" v24; }
        rm -rf v24/conda-meta
        cp -a "$VITE/." v24"#;
    world.host(script).env("NODE", tool("node")).env("VITE", tool("create-vite")).succeeds();
    world.add_to_path("~/.nvm/versions/node/v24/bin");
    // This copy of Node may have the place of its original built in.
    world.set_env("OPENSSL_CONF", "/dev/null");
    world.write("~/.nvm/notes", "not part of Node");

    let script =
        format!("{CREATE_VITE} && npm pkg set a=b && node -p process.execPath && ls ~/.nvm");
    let outcome = world.sh(&["--strict"], &script).succeeds();
    outcome.prints(&world.arg("~/.nvm/versions/node/v24")).never_shows("notes");
    assert_eq!(world.snapshot(".").files(), 18);
}

#[test]
fn a_python_tool_linked_from_local_bin() {
    let mut world = world(User::Ordinary, Layout::ProjectInHome, &[]);
    install_python(&world);
    let script = r#"
        venv=~/.local/share/pipx/venvs/cookiecutter
        ~/.pyenv/versions/3/bin/python3 -m venv --without-pip "$venv"
        cp -R "$TOOL/lib" "$venv"
        sed "s|$TOOL|$venv|" "$TOOL/bin/cookiecutter" >"$venv/bin/cookiecutter"
        chmod +x "$venv/bin/cookiecutter"
        mkdir ~/.local/bin
        ln -s "$venv/bin/cookiecutter" ~/.local/bin"#;
    world.host(script).env("TOOL", tool("cookiecutter")).succeeds();
    world.add_to_path("~/.local/bin");

    // Through a shell, so that only the link on PATH can have brought the tool and its Python.
    let template = world.template("cookiecutter");
    let command = ["sh", "-c", "cookiecutter --no-input ~/templates/cookiecutter"];
    same_as_unconfined(&world, &["--read", &template], &command, 2);
}

#[test]
fn a_virtual_environment_whose_python_is_not_on_path() {
    let world = world(User::Ordinary, Layout::ProjectInTmp, &[]);
    install_python(&world);
    let python = world.arg(format!("{PYTHON}/bin/python3"));
    world.run(&["--strict"], &[&python, "-m", "venv", "--without-pip", "env"]).succeeds();
    let command = ["env/bin/python", "-c", "import json; print(json.__file__)"];
    world.run(&["--strict"], &command).succeeds().prints(&world.arg(PYTHON));
}

#[test]
fn what_one_run_plants_gives_the_next_nothing() {
    let mut world = world(User::Caller, Layout::ProjectInHome, &["node", "yo"]);
    world.write("../outside/package.json", r#"{"name": "generator-a", "version": "1.0.0"}"#);
    world.write_executable("../outside/bin/python3", "#!/bin/sh\n");
    let plant = r#"
        mkdir -p .venv node_modules bin
        echo "home = $OUTSIDE/bin" >.venv/pyvenv.cfg
        ln -s "$OUTSIDE" node_modules/generator-a
        ln -s "$OUTSIDE" node_modules/.bin
        printf '#!/bin/sh\necho ran; cat "$OUTSIDE/secret"' >bin/yo
        chmod +x bin/yo"#;
    world.run(&[], &["sh", "-ec", plant]).succeeds();
    world.add_to_path("node_modules/.bin");
    world.add_to_path("bin");
    world.run(&[], &["yo", "a"]).fails().prints("ran").leaks_nothing();
}
