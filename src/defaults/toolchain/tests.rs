use super::*;
use crate::defaults::fake::Machine;

const PYTHON: [&str; 2] = ["~/py/bin/python3", "~/py/lib/python3.12/os.py"];

fn search(machine: &Machine, command: &str, package: Option<&str>) -> Vec<Root> {
    let command: Vec<OsString> = machine.long(command).split(' ').map(OsString::from).collect();
    let package = package.map(|folder| PathBuf::from(machine.long(folder)));
    machine.with_finder(|finder| {
        let cwd = finder.project;
        Search::new(finder, cwd).run(&command, package.as_deref()).roots
    })
}

/// The roots for `command`, in one line. The real machine's own links in /usr/bin are left out.
fn roots(machine: &Machine, command: &str) -> String {
    shown(machine, &search(machine, command, None))
}

fn shown(machine: &Machine, roots: &[Root]) -> String {
    assert!(roots.iter().all(|root| !is_system(&root.path) && root.path.iter().count() > 2));
    roots.iter().filter_map(|root| machine.short(&root.path)).collect::<Vec<_>>().join(" ")
}

fn venv(machine: &Machine, folder: &str, base: &str) {
    machine.write(&format!("{folder}/pyvenv.cfg"), &machine.long(&format!("home = {base}/bin\n")));
    machine.write(&format!("{folder}/lib/python3.12/site-packages/a.py"), "");
    machine.link(&format!("{folder}/bin/python"), &format!("{base}/bin/python3"));
}

#[test]
fn a_folder_on_path_brings_its_installation() {
    for (files, on_path, expected) in [
        (
            &["~/.nvm/v24/bin/node", "~/.nvm/v24/lib/node_modules/npm/a"][..],
            "~/.nvm/v24/bin",
            "~/.nvm/v24",
        ),
        (&["~/.pyenv/shims/python", "~/.pyenv/versions/3/a"], "~/.pyenv/shims", "~/.pyenv"),
        (
            &["~/.asdf/shims/a", "~/.asdf/installs/a", "~/.tool-versions"],
            "~/.asdf/shims",
            "~/.asdf ~/.tool-versions",
        ),
        (&["~/conda/bin/a", "~/conda/conda-meta/a", "~/conda/x"], "~/conda/bin", "~/conda"),
        (&["~/jdk/bin/java", "~/jdk/lib/jrt-fs.jar", "~/jdk/release"], "~/jdk/bin", "~/jdk"),
        (&["~/b/bin/a", "~/b/Cellar/a", "~/b/var/database"], "~/b/bin", "~/b/Cellar ~/b/bin"),
        (
            &["~/.volta/bin/a", "~/.volta/tools/image/a", "~/.volta/tmp/a"],
            "~/.volta/bin",
            "~/.volta/bin ~/.volta/tools",
        ),
        (&["~/w/node_modules/.bin/a", "~/w/notes"], "~/w/node_modules/.bin", "~/w/node_modules"),
        (
            &["~/.p/pnpm/pnpm", "~/.p/pnpm/global/a", "~/.p/pnpm/store/a"],
            "~/.p/pnpm",
            "~/.p/pnpm/global ~/.p/pnpm/pnpm",
        ),
        (
            &[
                "~/.cargo/bin/cargo",
                "~/.cargo/credentials",
                "~/.rustup/toolchains/a",
                "~/.rustup/settings.toml",
            ],
            "~/.cargo/bin",
            "~/.cargo/bin ~/.rustup",
        ),
    ] {
        assert_eq!(roots(Machine::with(files).set("PATH", on_path), "true"), expected);
    }
}

#[test]
fn ordinary_and_shared_folders_are_never_brought() {
    let mut machine = Machine::with(&[
        "~/work/bin/deploy",
        "~/work/lib/deploy.rb",
        "~/bin/a",
        "~/.config/a",
        "~/code/app/bin/a",
        "~/.local/bin/a",
        "~/.local/lib/python3.12/a",
        "~/.local/lib/notes",
        "~/.local/share/a",
        "~/mixed/bin/a",
        "~/mixed/lib/liba.so",
        "~/mixed/notes",
        "~/conda-meta/a",
    ]);
    machine.link("~/mixed/share", "~/work");
    machine
        .set("PATH", "/:/tmp:~:~/.local:~/.config:~/code:~/code/app/bin:.::../../work:~/missing");
    machine.set("JAVA_HOME", "~/work").set("NODE_PATH", "~");
    assert_eq!(roots(&machine, "true"), "");
    machine.set("PATH", "~/work/bin:~/bin:~/.local/bin:~/mixed/bin");
    assert_eq!(
        roots(&machine, "true"),
        "~/.local/bin ~/.local/lib/python3.12 ~/bin ~/mixed/bin ~/mixed/lib ~/work/bin"
    );
}

#[test]
fn links_on_path_bring_programs_and_nothing_else() {
    let mut machine =
        Machine::with(&[PYTHON[0], PYTHON[1], "~/repo/tool", "~/repo/package.json", "~/notes.txt"]);
    venv(&machine, "~/tools/copier", "~/py");
    machine.write("~/tools/copier/bin/copier", "");
    for (name, target) in [
        ("copier", "~/tools/copier/bin/copier"),
        ("tool", "~/repo/tool"),
        ("notes", "~/notes.txt"),
        ("folder", "~/repo"),
    ] {
        machine.link(&format!("~/.local/bin/{name}"), target);
    }
    machine.set("PATH", "~/.local/bin");
    assert_eq!(roots(&machine, "sh -c copier"), "~/.local/bin ~/py ~/repo/tool ~/tools/copier");
    assert_eq!(roots(&machine, "tool"), "~/.local/bin ~/py ~/repo ~/tools/copier");
}

#[test]
fn the_name_on_path_leads_to_the_installation() {
    let mut machine = Machine::with(&["~/fnm/v24/bin/node", "~/fnm/v24/lib/node_modules/a"]);
    machine.link("~/shells/1", "~/fnm/v24");
    machine.link("~/profile", "/usr");
    let found = search(machine.set("PATH", "~/shells/1/bin:~/profile/bin"), "node", None);
    assert_eq!(shown(&machine, &found), "~/fnm/v24 ~/profile");
    assert_eq!(found[0].links, [PathBuf::from(machine.long("~/shells/1"))]);
}

#[test]
fn a_script_brings_its_package_and_its_interpreter() {
    let mut machine = Machine::with(&[
        PYTHON[0],
        PYTHON[1],
        "~/n/node",
        "~/n/env",
        "~/mono/gen/package.json",
        "~/mono/gen/bin/cli.js",
        "~/mono/node_modules/a",
        "~/mono/other",
        "~/lone/gen.js",
        "~/lone/data.txt",
        "~/package.json",
    ]);
    machine.set("PATH", "~/n");
    let package = "~/mono/gen ~/mono/node_modules ~/n";
    assert_eq!(roots(&machine, "node ~/mono/gen/bin/cli.js"), package);
    assert_eq!(roots(&machine, "env A=1 node -r x --trace ../../mono/gen/bin/cli.js"), package);
    assert_eq!(shown(&machine, &search(&machine, "yo ~/mono/gen", Some("~/mono/gen"))), package);
    assert_eq!(roots(&machine, "node ~/lone/gen.js ~/lone/data.txt"), "~/lone/gen.js ~/n");
    assert_eq!(roots(&machine, "node -e ~/lone/gen.js"), "~/n");

    venv(&machine, "~/env", "~/py");
    machine.write("~/gen", &machine.long("#!~/env/bin/python -u\r\n"));
    assert_eq!(roots(&machine, "~/gen ~/lone/data.txt"), "~/env ~/gen ~/n ~/py");
}

#[test]
fn a_generator_is_brought_from_where_node_would_find_it() {
    let mut machine = Machine::with(&["~/n/bin/yo", "~/src/gen/a", "~/code/node_modules/b/a"]);
    machine.link("~/n/lib/node_modules/@me/generator-a", "~/src/gen");
    let found = |machine: &Machine, folder| shown(machine, &search(machine, "yo a", Some(folder)));
    assert_eq!(found(&machine, "~/code/node_modules/b"), "~/code/node_modules");
    assert_eq!(found(&machine, "~/src/gen"), "");
    assert_eq!(found(machine.set("PATH", "~/n/bin"), "~/src/gen"), "~/n ~/src/gen");
}

#[test]
fn an_installed_wrapper_brings_what_it_starts() {
    let mut machine = Machine::with(&["~/g/node_modules/.pnpm/a/node_modules/a/cli.js", "~/notes"]);
    let script = "#!/bin/sh\n. $HOME/notes\nexec node \"$basedir/../g/node_modules/.pnpm/a/node_modules/a/cli.js\"\n";
    machine.write("~/bin/a", script);
    assert_eq!(roots(machine.set("PATH", "~/bin"), "a"), "~/bin ~/g/node_modules");
}

#[test]
fn a_global_package_of_pnpm_brings_the_links_in_its_store() {
    let package = "~/p/store/v11/links/a/1/node_modules/a";
    let mut machine = Machine::with(&[&format!("{package}/cli.js"), "~/p/store/v11/files/x"]);
    machine.link("~/p/global/node_modules/a", package);
    machine.write("~/p/bin/a", "#!/bin/sh\n# cmd-shim-target=../global/node_modules/a/cli.js\n");
    let expected = "~/p/bin ~/p/global/node_modules ~/p/store/v11/links";
    assert_eq!(roots(machine.set("PATH", "~/p/bin"), "a"), expected);
}

#[test]
fn a_virtual_environment_in_the_project_brings_its_python() {
    for (folder, command) in
        [(".venv", "sh -c anything"), ("other", "other/bin/python"), ("other", "other/bin/pip")]
    {
        let machine = Machine::with(&PYTHON);
        venv(&machine, &format!("~/code/app/{folder}"), "~/py");
        machine.write("~/code/app/other/bin/pip", &machine.long("#!~/code/app/other/bin/python\n"));
        assert_eq!(roots(&machine, command), "~/py", "{command}");
    }
}

#[test]
fn what_was_planted_in_the_project_brings_nothing_else() {
    let mut machine = Machine::with(&[
        "~/work/bin/python3",
        "~/work/lib/python3.12/site-packages/a",
        "~/work/package.json",
        "~/work/node_modules/a/cli",
        "~/work/gen.js",
    ]);
    venv(&machine, "~/code/app/.venv", "~/work");
    machine.link("~/code/app/node_modules/.bin", "~/work/bin");
    machine.link("~/code/app/node_modules/generator-a", "~/work");
    machine.link("~/code/app/gen", "~/work/node_modules/a/cli");
    machine.link("~/code/app/gen.js", "~/work/gen.js");
    machine.link("~/code/app/loop", "loop");
    machine.write("~/code/app/direct", &machine.long("#!~/work/bin/python3\n"));
    machine
        .write("~/code/app/by-env", &machine.long("#!/usr/bin/env -S ~/work/node_modules/a/cli\n"));
    machine.write("~/code/app/itself", "#!./itself\n");
    machine.set("PATH", "~/code/app/node_modules/.bin:~/code/app/.venv/bin");
    machine.set("NODE_PATH", "~/code/app/node_modules/generator-a");
    for command in [
        "python",
        "python3",
        "./gen",
        "/bin/sh gen.js",
        "./direct",
        "./by-env",
        "./loop",
        "./itself",
    ] {
        let found = search(&machine, command, Some("~/work"));
        assert_eq!(found, [], "{command}");
    }
}
