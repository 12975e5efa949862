//! From a command line to the programs that it starts: through `PATH`, `env`, `#!` and wrappers.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::kinds::{is_interpreter, is_shell};
use super::{Search, name_of};
use crate::defaults::finder::{is_system, read_start};
use crate::identity::stub_target;

/// How many programs may start one another before the generator runs.
const MAX_DEPTH: usize = 8;

/// Programs that do nothing but start the command in their arguments.
const STARTERS: &[&str] = &["env", "nice", "nohup", "time", "timeout"];
/// Options of an interpreter after which comes code or a module's name, and no script.
const INLINE_CODE: &[&str] = &["-c", "-e", "-m", "-p", "--eval", "--print"];
/// Options of a starter or an interpreter whose value is the next word.
const TAKE_A_VALUE: &[&str] = &["-r", "--require", "--import", "--loader", "-W", "-X", "-o"];

/// Why a program is wanted, which settles how much it brings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// Named by something in the project: it counts only if it is an interpreter.
    Planted,
    /// On `PATH`, or named by the generator: itself and its installation.
    Tool,
    /// Named by the user: its package as well.
    Generator,
}

impl Search<'_> {
    pub(super) fn command(&mut self, words: &[OsString], role: Role, depth: usize) {
        let Some((first, arguments)) = words.split_first() else { return };
        let Some(program) = self.locate(first).filter(|_| depth < MAX_DEPTH) else { return };
        let name = name_of(&program);
        if STARTERS.contains(&name) {
            self.command(started_by(arguments), role, depth + 1);
        } else if is_interpreter(name)
            && let Some(script) = script_in(arguments).filter(|_| role == Role::Generator)
        {
            self.program(&self.cwd.join(script), role, depth + 1);
        }
        let role = if is_interpreter(name) { role.min(Role::Tool) } else { role };
        self.program(&program, role, depth);
    }

    /// The file that the shell would run for `name`.
    fn locate(&self, name: &OsStr) -> Option<PathBuf> {
        if name.as_bytes().contains(&b'/') {
            return Some(self.cwd.join(name));
        }
        let folders = self.path_list("PATH").into_iter();
        folders.map(|folder| self.cwd.join(folder).join(name)).find(|file| is_executable(file))
    }

    /// Grants a program, and the programs that its first lines name.
    fn program(&mut self, named: &Path, role: Role, depth: usize) {
        let Some(file) = self.grant_program(named, role) else { return };
        let role = if self.is_planted(named) { Role::Planted } else { role.min(Role::Tool) };
        let start = read_start(&file, 4096);
        let Some(script) = start.strip_prefix(b"#!") else { return };
        let line = script.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let interpreter: Vec<OsString> = words(line, b"").map(OsString::from).collect();
        self.command(&interpreter, role, depth + 1);
        let is_installed = self.path_list("PATH").iter().any(|it| named.parent() == Some(it));
        if is_installed && interpreter.iter().any(|word| is_shell(name_of(word.as_ref()))) {
            self.wrapped_by(script, file.parent().unwrap_or(&file), role);
            if let Some(target) = stub_target(&file).filter(|_| role != Role::Planted) {
                self.installed_by_pnpm(
                    &target,
                    ["pnpm", "pnpx", "pn", "pnx"].contains(&name_of(named)),
                );
            }
        }
    }

    /// Grants the installations of the files that a wrapper script in `folder` names.
    fn wrapped_by(&mut self, script: &[u8], folder: &Path, role: Role) {
        for word in words(script, b"\"'=:;").map(Path::new) {
            let named = match (word.strip_prefix("$basedir"), word.strip_prefix("$HOME")) {
                (Ok(rest), _) => folder.join(rest),
                (_, Ok(rest)) => self.finder.dirs.home().join(rest),
                _ => word.to_owned(),
            };
            if role != Role::Planted
                && let Some(found) = self.finder.trusted(&named).filter(|it| it.path.is_file())
            {
                self.installation_around(&found.path);
                if self.is_granted(&found.path) {
                    self.grant(found);
                }
            }
        }
    }

    /// Grants a global package of pnpm's, which with its dependencies is linked from the store.
    fn installed_by_pnpm(&mut self, script: &Path, is_pnpm_itself: bool) {
        let outermost = script.ancestors().filter(|it| it.ends_with("node_modules")).last();
        let modules = outermost.and_then(|modules| self.finder.trusted(modules));
        let Some((modules, found)) = modules.zip(self.finder.trusted(script)) else { return };
        self.installation_around(&modules.path);
        self.installation_around(&found.path);
        let is_links = |it: &&Path| {
            it.ends_with("links") && it.ancestors().nth(2).is_some_and(|it| it.ends_with("store"))
        };
        // pnpm itself must be able to add to that folder.
        if let Some(links) = found.path.ancestors().find(is_links).filter(|_| !is_pnpm_itself) {
            self.grant_exactly(links);
        }
        if self.is_granted(&found.path) {
            self.grant(found);
        }
    }

    /// Grants what a link on `PATH` leads to, if that is a program.
    pub(super) fn linked_program(&mut self, link: &Path) {
        self.grant_program(link, Role::Tool);
    }

    /// Grants the file `named` and what goes with it in this role. Returns where it is.
    fn grant_program(&mut self, named: &Path, role: Role) -> Option<PathBuf> {
        let found = self.finder.resolve(named)?;
        let file = found.path.clone();
        if is_system(&file) && role == Role::Generator {
            self.checkout_in_system(&file);
        }
        if is_system(&file) && found.links.iter().all(|link| is_system(link)) {
            return (role == Role::Generator).then_some(file);
        }
        if !(is_executable(&file) || role == Role::Generator && file.is_file()) {
            return None;
        }
        // A virtual environment is known by where its `python` is, not by where that leads.
        let venv = named.parent().filter(|it| it.ends_with("bin")).and_then(Path::parent);
        if role == Role::Planted || self.is_planted(named) {
            venv.into_iter().for_each(|venv| self.base_of_venv(venv));
            self.interpreter(found);
            return Some(file);
        }
        if let Some(venv) = venv.and_then(|venv| self.finder.resolve(venv)) {
            self.installation_at(&venv.path);
        }
        self.grant(found);
        if !self.installation_around(&file) && role == Role::Generator {
            self.package_around(&file);
        }
        Some(file)
    }

    fn is_planted(&mut self, named: &Path) -> bool {
        let found = self.finder.resolve(named);
        found.is_none_or(|it| {
            self.finder.steered_by_project(&it) || self.finder.in_project(&it.path)
        })
    }
}

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|status| status.is_file() && status.permissions().mode() & 0o111 != 0)
}

fn words<'t>(text: &'t [u8], separators: &'t [u8]) -> impl Iterator<Item = &'t OsStr> {
    let words = text.split(|byte| byte.is_ascii_whitespace() || separators.contains(byte));
    words.filter(|word| !word.is_empty()).map(OsStr::from_bytes)
}

/// The arguments of a starter, less its options, assignments and durations.
fn started_by(arguments: &[OsString]) -> &[OsString] {
    let is_own = |word: &&OsString| {
        matches!(word.as_bytes(), [b'-' | b'0'..=b'9', ..]) || word.as_bytes().contains(&b'=')
    };
    &arguments[arguments.iter().take_while(is_own).count()..]
}

/// The script among an interpreter's arguments.
fn script_in(arguments: &[OsString]) -> Option<&OsString> {
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        match word.to_str().unwrap_or_default() {
            option if INLINE_CODE.contains(&option) => return None,
            option if TAKE_A_VALUE.contains(&option) => _ = words.next(),
            // Short options in one word, as in `sh -ec`.
            option if option.len() <= 4 && option.starts_with('-') && option.ends_with('c') => {
                return None;
            }
            option if option.starts_with('-') || option == "run" => {}
            _ => return Some(word),
        }
    }
    None
}
