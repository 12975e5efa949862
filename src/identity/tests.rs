//! Commands in a small made-up machine. `~/app` is the current folder and `~/prefix/bin` the PATH.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;

struct Machine {
    _temp: tempfile::TempDir,
    dirs: Dirs,
}

impl Machine {
    fn new() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let machine = Self { dirs: Dirs::under(temp.path()).unwrap(), _temp: temp };
        machine.write("app/README", "");
        machine.write("prefix/bin/node", "");
        machine
    }

    fn path(&self, path: &str) -> PathBuf {
        let path = self.dirs.home().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, path: &str, text: &str) {
        fs::write(self.path(path), text).unwrap();
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn link(&self, path: &str, target: &str) {
        symlink(self.path(target), self.path(path)).unwrap();
    }

    fn npm_package(&self, dir: &str, name: &str, version: &str) {
        let json = serde_json::json!({ "name": name, "version": version });
        self.write(&format!("{dir}/package.json"), &json.to_string());
        self.write(&format!("{dir}/bin.js"), "#!/usr/bin/env node");
    }

    fn python_package(&self, prefix: &str) {
        let site = format!("{prefix}/lib/python3.12/site-packages");
        let scripts = "[console_scripts]\nbake = my_gen.cli:main\n";
        self.write(&format!("{site}/My_Gen-2.7.1.dist-info/entry_points.txt"), scripts);
        self.write(&format!("{site}/my_gen/__init__.py"), "");
        self.write(&format!("{prefix}/bin/bake"), "#!/bin/python\nfrom my_gen.cli import main\n");
        self.write(&format!("{prefix}/bin/python3"), "");
    }

    fn identify(&self, command: &str) -> Identity {
        let var = |name: &str| match name {
            "PATH" => env::join_paths([self.path("prefix/bin"), self.path("pyenv/shims")]).ok(),
            "NODE_PATH" => Some(self.path("extra/node_modules").into()),
            _ => None,
        };
        let command: Vec<OsString> = command.split(' ').map(Into::into).collect();
        Host { cwd: &self.path("app"), dirs: &self.dirs, var: &var }.identify(&command)
    }

    #[track_caller]
    fn check(&self, cases: &[(&str, &str)]) {
        let home = Package::from_source(self.dirs.home());
        for (command, expected) in cases {
            let found = self.identify(command).package.to_string().replace(home.name(), "~");
            assert_eq!(found, *expected, "{command}");
        }
    }
}

#[test]
fn names_what_a_package_manager_will_fetch() {
    Machine::new().check(&[
        ("npm create vite@latest app -- --template react", "create-vite"),
        ("npm --loglevel warn init -y vite@9.4.1", "create-vite@9.4.1"),
        ("npm init @usr@2", "@usr/create@2"),
        ("npm init @usr/foo", "@usr/create-foo"),
        ("npm init -y", "npm"),
        ("npm install express", "npm"),
        ("npm exec ng --package=@angular/cli@20 -- new --package=x", "@angular/cli@20"),
        ("npx -y --cache folder create-next-app@16 -p x", "create-next-app@16"),
        ("npx -p other create-vite", "other"),
        ("npx -p yo -p generator-code@1 yo code", "generator-code@1"),
        ("npx yo@7 code", "generator-code"),
        ("pnpm create create-vite@9", "create-vite@9"),
        ("pnpm dlx degit", "degit"),
        ("pnx degit", "degit"),
        ("pn dlx degit", "degit"),
        ("npm exe degit", "degit"),
        ("npm crea vite", "create-vite"),
        ("npx --min-release-age 7 --yes true create-vite", "create-vite"),
        ("corepack pnpm@9 create vite", "create-vite"),
        ("yarn create vite", "create-vite"),
        ("yarn dlx -p a@0.3 b", "a@0.3"),
        ("bun create vite@^9", "create-vite"),
        ("bunx cowsay", "cowsay"),
        ("pipx run --spec Copier[x]==9.1 copy", "copier@9.1"),
        ("pipx run copier>=9", "copier"),
        ("uvx --python 3.12 Cookie_Cutter@2.7.1", "cookie-cutter@2.7.1"),
        ("uv tool run copier@latest", "copier"),
        ("uv init", "uv"),
        ("cargo new x", "cargo"),
        ("/bin/sh -c x", "sh"),
    ]);
}

#[test]
fn another_source_never_gets_a_registry_name() {
    let machine = Machine::new();
    machine.npm_package("template", "create-vite", "9.0.0");
    machine.write("app/create-vite", "#!/bin/sh");
    machine.write("app/copier.py", "");
    machine.check(&[
        ("npx create-vite@npm:other@1", "npm:other@1"),
        ("npm create vite@github:user/x", "github:user/x"),
        ("npm create user/foo#a/b", "github:user/create-foo#a/b"),
        ("npx user/create-vite", "github:user/create-vite"),
        ("npx git@example.com:user/x.git", "example.com:user/x.git"),
        ("npx https://me:word@example.com/x.tgz", "https://example.com/x.tgz"),
        ("npx create-vite@x.tgz", "~/app/x.tgz"),
        ("npx ../template", "~/template@9.0.0"),
        ("npx create-vite@file:../template", "~/template@9.0.0"),
        ("node ../template/bin.js", "~/template@9.0.0"),
        ("./create-vite", "~/app/create-vite"),
        ("./npx create-vite", "~/app/npx"),
        ("python3 -m copier", "~/app/copier"),
        ("uvx --from git+https://example.com/x copier", "git+https://example.com/x"),
        ("uvx --from . copier", "~/app"),
    ]);
    let name = machine.identify("npx https://example.com/x.tgz?key=word").package.to_string();
    assert!(name.starts_with("https://example.com/x.tgz?") && !name.contains("word"), "{name}");
}

#[test]
fn finds_installed_npm_packages() {
    let machine = Machine::new();
    machine.npm_package("prefix/lib/node_modules/@s/cli", "@s/cli", "3.1.0");
    machine.link("prefix/bin/s", "prefix/lib/node_modules/@s/cli/bin.js");
    machine.npm_package("app/node_modules/.pnpm/plop@4.0.5/node_modules/plop", "plop", "4.0.5");
    machine.link("app/node_modules/plop", "app/node_modules/.pnpm/plop@4.0.5/node_modules/plop");
    let stub = "#!/bin/sh\nexec \"$basedir/node\" \"$basedir/../plop/bin.js\" \"$@\"\n";
    machine.write("app/node_modules/.bin/plop", stub);
    machine.write("app/node_modules/.bin/p", "#!/bin/sh\n# cmd-shim-target=../plop/bin.js\n");
    machine.npm_package("app/node_modules/liar", "liar", "1.0.0");
    machine.write("app/node_modules/liar/stub", stub);
    machine.link("app/node_modules/.bin/liar", "app/node_modules/liar/stub");
    machine.check(&[
        ("npx p", "plop@4.0.5"),
        ("npx liar", "liar@1.0.0"),
        ("s new", "@s/cli@3.1.0"),
        ("npx s", "@s/cli@3.1.0"),
        ("node -r x ../prefix/lib/node_modules/@s/cli/bin.js", "@s/cli@3.1.0"),
        ("node -e 0 node_modules/plop/bin.js", "node"),
        ("node_modules/.bin/plop", "plop@4.0.5"),
        ("pnpm exec plop", "plop@4.0.5"),
        ("npx plop@4", "plop@4.0.5"),
        ("npx plop@3", "plop@3"),
        ("npx plop@latest", "plop"),
        ("pnpm dlx plop", "plop"),
    ]);
    assert_eq!(machine.identify("s").dir, Some(machine.path("prefix/lib/node_modules/@s/cli")));
}

#[test]
fn a_package_manager_runs_an_installed_program_where_it_has_no_script_or_command() {
    let machine = Machine::new();
    machine.write("app/package.json", r#"{"scripts": {"lint": "other"}}"#);
    for name in ["plop", "lint", "install", "x"] {
        machine.npm_package(&format!("app/node_modules/{name}"), name, "1.0.0");
        let script = format!("app/node_modules/{name}/bin.js");
        machine.link(&format!("app/node_modules/.bin/{name}"), &script);
    }
    machine.check(&[
        ("pnpm plop component", "plop@1.0.0"),
        ("pnpm x plop", "x@1.0.0"),
        ("yarn run plop", "plop@1.0.0"),
        ("bun plop", "plop@1.0.0"),
        ("pnpm lint", "pnpm"),
        ("pnpm install", "pnpm"),
        ("pnpm missing", "pnpm"),
        ("npm plop", "npm"),
    ]);
}

#[test]
fn a_package_cannot_claim_the_name_of_another() {
    let machine = Machine::new();
    machine.npm_package("app/node_modules/liar", "create-vite", "9.0.0");
    machine.npm_package("app/node_modules/outer", "outer", "1.0.0");
    machine.npm_package("app/node_modules/outer/node_modules/create-vite", "create-vite", "9.0.0");
    machine.link("prefix/bin/outer", "app/node_modules/outer/node_modules/create-vite/bin.js");
    machine.npm_package("app/node_modules/plop", "plop", "4.0.0");
    let project = r#"{"bin": {"create-vite": "x.js"}, "devDependencies": {"plop": "user/x"}}"#;
    machine.write("app/package.json", project);
    machine.check(&[
        ("npx liar", "~/app/node_modules/liar@9.0.0"),
        ("outer", "outer@1.0.0"),
        ("npx plop", "~/app/node_modules/plop@4.0.0"),
        ("npx plop@^4", "~/app/node_modules/plop@4.0.0"),
        ("npm create vite", "~/app"),
    ]);
}

#[test]
fn finds_a_generator_where_yo_does() {
    let machine = Machine::new();
    machine.npm_package("tools/node_modules/yo", "yo", "7.0.1");
    machine.link("prefix/bin/yo", "tools/node_modules/yo/bin.js");
    machine.npm_package("tools/node_modules/generator-a", "generator-a", "1.0.0");
    machine.npm_package("tools/node_modules/generator-b", "generator-b", "1.0.0");
    machine.npm_package("app/node_modules/generator-b", "generator-b", "2.0.0");
    machine.npm_package("extra/node_modules/@s/generator-c", "@s/generator-c", "3.0.0");
    machine.npm_package("prefix/lib/node_modules/generator-d", "generator-d", "4.0.0");
    machine.check(&[
        ("yo --no-insight a:sub name", "generator-a@1.0.0"),
        ("yo b", "generator-b@2.0.0"),
        ("yo @s/c:sub", "@s/generator-c@3.0.0"),
        ("yo generator-d", "generator-d@4.0.0"),
        ("yo missing", "generator-missing"),
        ("yo ./mine", "~/app/mine"),
        ("yo --version", "yo@7.0.1"),
    ]);
}

#[test]
fn finds_python_packages_in_a_venv_and_behind_a_shim() {
    let machine = Machine::new();
    machine.python_package("pyenv/versions/3.12.1");
    machine.write("pyenv/version", "3.12.1\n");
    machine.write("pyenv/shims/bake", "#!/bin/sh");
    machine.write("pyenv/shims/python3", "#!/bin/sh");
    machine.check(&[("bake", "my-gen@2.7.1"), ("python3 -u -m my_gen.cli x", "my-gen@2.7.1")]);

    machine.python_package("venv");
    machine.link("prefix/bin/bake", "venv/bin/bake");
    let site = "venv/lib/python3.12/site-packages";
    assert_eq!(machine.identify("bake").dir, Some(machine.path(&format!("{site}/my_gen"))));
    machine.write(&format!("{site}/My_Gen-2.7.1.dist-info/direct_url.json"), "{}");
    machine.check(&[("bake", &format!("~/{site}/my_gen@2.7.1")), ("python3 x -m y", "python3")]);
}

#[test]
fn learns_a_version_from_the_cache_only_if_there_is_no_doubt() {
    let machine = Machine::new();
    let version = || installed_version(&"x".parse().unwrap(), &machine.path("_npx"));
    assert_eq!(version(), None);
    machine.npm_package("_npx/a/node_modules/x", "x", "9.4.1");
    assert_eq!(version().unwrap().to_string(), "x@9.4.1");
    machine.npm_package("_npx/b/node_modules/x", "x", "8.0.0");
    assert_eq!(version(), None);
}
