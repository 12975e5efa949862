//! Which commands of a package manager or a generator belong in the jail.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::identity::{ALIASES, real_name};

static TOOLS: LazyLock<BTreeMap<String, Tool>> =
    LazyLock::new(|| toml::from_str(include_str!("tools.toml")).expect("the list of tools parses"));

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tool {
    only: Vec<String>,
    account: Vec<String>,
    installs: Vec<String>,
    global: Vec<String>,
    completion: Vec<String>,
    switches: Vec<String>,
    valued: Vec<String>,
    once: String,
    scripts: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Treatment {
    Jailed,
    /// Jailed, and nothing may be printed or asked.
    Completion,
    Unconfined,
    /// It could work only outside the jail. `once` runs a package without installing it.
    GlobalInstall {
        once: &'static str,
    },
}

pub fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.keys().map(String::as_str).chain(ALIASES.map(|(alias, _)| alias))
}

/// What to do with `command`, typed in `cwd`. In doubt it is jailed.
pub fn treatment(command: &[OsString], cwd: &Path) -> Treatment {
    let words: Vec<_> = command.iter().map(|word| word.to_str().unwrap_or("?")).collect();
    let Some((program, args)) = words.split_first() else { return Treatment::Jailed };
    let name = real_name(program.rsplit('/').next().unwrap_or(program));
    let Some(tool) = TOOLS.get(name) else { return Treatment::Jailed };

    let (operands, is_sure) = tool.operands(args);
    let is = |subcommands: &[String]| {
        subcommands.iter().any(|it| operands.starts_with(&it.split(' ').collect::<Vec<_>>()))
    };
    if !tool.only.is_empty() {
        let is_named = |subcommand: &String| subcommand.split(' ').all(|word| args.contains(&word));
        let might_be = !is_sure && tool.only.iter().any(is_named);
        return if is(&tool.only) || might_be { Treatment::Jailed } else { Treatment::Unconfined };
    }
    let is_script = || tool.scripts && operands.first().is_some_and(|it| is_own_script(it, cwd));
    match () {
        () if is(&tool.account) && !is_script() => Treatment::Unconfined,
        () if is(&tool.completion) => Treatment::Completion,
        () if is(&tool.global) || is(&tool.installs) && is_global(args) => {
            Treatment::GlobalInstall { once: &tool.once }
        }
        () => Treatment::Jailed,
    }
}

impl Tool {
    /// The first two operands as far as they are certain, and whether no unknown option came first.
    fn operands<'a>(&self, args: &[&'a str]) -> (Vec<&'a str>, bool) {
        let (mut words, mut operands) = (args.iter().copied(), Vec::new());
        while let Some(word) = words.next().filter(|_| operands.len() < 2) {
            let option = word.split_once('=').map_or(word, |(option, _)| option);
            if !word.starts_with(['-', '+']) {
                operands.push(word);
            } else if self.valued.iter().any(|valued| valued == option) {
                words.by_ref().take(usize::from(option == word)).for_each(drop);
            } else if !word.starts_with('+') && !self.switches.iter().any(|it| it == option) {
                let begins_one = |it: &String| it.split(' ').next() == operands.first().copied();
                let is_sure = !operands.is_empty() && !self.only.iter().any(begins_one);
                return (operands, is_sure);
            }
        }
        (operands, true)
    }
}

fn is_global(args: &[&str]) -> bool {
    let args = args.split(|word| *word == "--").next().unwrap_or_default();
    let spellings = ["-g", "--global", "--global=true", "--location=global"];
    let is_among_letters =
        |word: &str| word.len() <= 4 && word.starts_with('-') && word.contains('g');
    args.iter().any(|word| spellings.contains(word) || is_among_letters(word))
        || args.windows(2).any(|pair| pair == ["--location", "global"])
}

/// Whether the project may have a script or a program of this name, which Yarn, pnpm and bun run
/// where they have no such subcommand themselves.
fn is_own_script(name: &str, cwd: &Path) -> bool {
    let has_script = |manifest: Vec<u8>| {
        let text = String::from_utf8_lossy(&manifest);
        serde_json::from_str::<serde_json::Value>(text.trim_start_matches('\u{feff}'))
            .map_or(true, |json| !json["scripts"][name].is_null())
    };
    cwd.ancestors().any(|folder| {
        let manifest = fusejail_policy::bounded::read(&folder.join("package.json"), 8);
        folder.join("node_modules/.bin").join(name).exists()
            || manifest.map_or(true, |found| found.is_some_and(has_script))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str, cwd: &Path) -> Treatment {
        treatment(&line.split(' ').map(OsString::from).collect::<Vec<_>>(), cwd)
    }

    #[test]
    fn only_a_subcommand_that_is_certain_leaves_the_jail() {
        let jailed = "npm;npm isntall;npm run publish;npm ls -g;npm --prefix login install;\
            npm --unknown login ci;npm exec -- x -g;npm i x -- -g;pnpm -w build login;pn x;yarn;\
            pnpm --dir=other login;yarn npm audit;bun login;npx login;cargo +nightly generate;\
            cargo --new 1 generate;pipx -q run x;uv tool --new run x;uv --color never tool run x";
        let unconfined = "npm login;npm --registry x whoami;npm --otp=1 publish --new;pnpm -r publish;\
            yarnpkg npm login;bun pm whoami;cargo run --bin generate;cargo --list;pipx list;uv run x";
        let global = "npm i -g x;npm i -gD x;npm --global add x;npm install x --location global;pnpm add -g x;\
            yarn global add x;bun a --global x";
        let folder = tempfile::tempdir().unwrap();
        let of = |line| of(line, folder.path());
        for line in jailed.split(';') {
            assert_eq!(of(line), Treatment::Jailed, "{line}");
        }
        for line in unconfined.split(';') {
            assert_eq!(of(line), Treatment::Unconfined, "{line}");
        }
        for line in global.split(';') {
            assert!(matches!(of(line), Treatment::GlobalInstall { .. }), "{line}");
        }
    }

    #[test]
    fn a_script_with_the_name_of_a_subcommand_stays_in_the_jail() {
        let folder = tempfile::tempdir().unwrap();
        let manifest = r#"{ "scripts": { "login": "x", "npm": "x" } }"#;
        std::fs::write(folder.path().join("package.json"), manifest).unwrap();
        let below = folder.path().join("src");
        assert_eq!(of("yarn login", &below), Treatment::Jailed);
        assert_eq!(of("yarn npm whoami", &below), Treatment::Jailed);
        assert_eq!(of("yarn config get x", &below), Treatment::Unconfined);
        assert_eq!(of("npm login", &below), Treatment::Unconfined);
    }
}
