//! How an installation is told from an ordinary folder that happens to have a `bin`.

use std::path::Path;

use super::listing;

/// One way in which tools lay out an installation.
pub struct ToolchainKind {
    /// All of these exist in it.
    signs: &'static [&'static str],
    /// Whether the tool owns the whole folder. Otherwise only the usual parts are granted.
    pub whole: bool,
    /// What else it needs, from its own folder or from `~`.
    pub also: &'static [&'static str],
}

const fn whole(signs: &'static [&'static str], also: &'static [&'static str]) -> ToolchainKind {
    ToolchainKind { signs, whole: true, also }
}

const fn parts(signs: &'static [&'static str], also: &'static [&'static str]) -> ToolchainKind {
    ToolchainKind { signs, whole: false, also }
}

const KINDS: &[ToolchainKind] = &[
    // pipx, then any other virtual environment
    parts(&["pyvenv.cfg", "pipx_metadata.json"], &["../../shared"]),
    parts(&["pyvenv.cfg"], &[]),
    // conda
    whole(&["conda-meta"], &[]),
    // pyenv, rbenv, nodenv and their kin; asdf and mise; rustup
    whole(&["shims", "versions"], &[]),
    whole(&["shims", "installs"], &["~/.tool-versions", "~/.asdfrc"]),
    whole(&["toolchains", "settings.toml"], &[]),
    // Volta, which writes beside these
    parts(&["tools/image"], &["tools", "layout.v3", "layout.v4"]),
    // Homebrew, whose `var` holds databases
    parts(&["Cellar"], &["Cellar", "Caskroom", "Frameworks", "Homebrew", "Library", "opt"]),
    // Java, Java 8, Go
    whole(&["lib/jrt-fs.jar"], &[]),
    whole(&["jre/lib/rt.jar"], &[]),
    whole(&["VERSION", "pkg/tool"], &[]),
    // Anything built with `--prefix` that has helper programs
    parts(&["bin", "libexec"], &[]),
];

impl ToolchainKind {
    /// Whether anybody's sources may be laid out like this.
    pub fn is_generic(&self) -> bool {
        self.signs.is_empty() || self.signs.contains(&"bin")
    }
}

/// Anything else whose `lib` holds what [`is_library`] knows: Node, Python, Ruby, Maven.
const WITH_LIBRARIES: ToolchainKind = parts(&[], &["boot", "conf"]);

/// The entries of an installation that hold the software, and nothing of its user's.
pub const PARTS: &[&str] =
    &["bin", "sbin", "lib", "lib64", "libexec", "include", "share", "etc", "ssl", "pyvenv.cfg"];

pub fn kind_of(folder: &Path) -> Option<&'static ToolchainKind> {
    let known = KINDS.iter().find(|kind| kind.signs.iter().all(|sign| folder.join(sign).exists()));
    let has_libraries = || listing(&folder.join("lib")).any(|entry| is_library(&entry.path()));
    known.or_else(|| has_libraries().then_some(&WITH_LIBRARIES))
}

/// Whether an entry of `lib` is installed code, as opposed to someone's source files.
pub fn is_library(entry: &Path) -> bool {
    let name = super::name_of(entry);
    ["node_modules", "rustlib", "ruby", "perl5"].contains(&name)
        || ["python2.", "python3.", "pypy3."].iter().any(|start| name.starts_with(start))
        || [".so", ".dylib", ".jar"].iter().any(|end| name.ends_with(end))
        || name.contains(".so.")
}

/// Whether `folder` holds a whole Python or Node, standard library included. A virtual
/// environment does not: it holds the packages of some other project.
pub fn holds_interpreter(folder: &Path) -> bool {
    let has_python = |lib| listing(&folder.join(lib)).any(|it| it.path().join("os.py").is_file());
    folder.join("include/node/node.h").is_file() || ["lib", "lib64"].into_iter().any(has_python)
}

/// Whether a program of this name runs the script that its arguments name.
pub fn is_interpreter(name: &str) -> bool {
    let name =
        name.trim_end_matches('t').trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    is_shell(name)
        || ["node", "nodejs", "deno", "bun", "tsx", "ts-node", "python", "pypy"].contains(&name)
        || ["ruby", "perl", "php", "java"].contains(&name)
}

pub fn is_shell(name: &str) -> bool {
    ["sh", "bash", "dash", "zsh", "ksh"].contains(&name)
}
