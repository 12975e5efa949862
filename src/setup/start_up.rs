//! The line in a shell's start-up file that loads the functions of `fusejail shell`.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use fusejail_policy::dirs::Dirs;

use crate::shell::Shell;

/// It ends the line that `setup` adds, so that an undo takes no line of the user's own.
const MARK: &str = " # added by fusejail setup";

pub struct StartUp {
    pub file: PathBuf,
    pub line: &'static str,
}

impl StartUp {
    /// That of the user's shell, if there are functions for it.
    pub fn of_user(dirs: &Dirs) -> Option<Self> {
        let program = PathBuf::from(env::var_os("SHELL")?);
        let shell = Shell::from_str(program.file_name()?.to_str()?, false).ok()?;
        let zsh_folder = env::var_os("ZDOTDIR").map(PathBuf::from).filter(|it| it.is_absolute());
        let file = match shell {
            // A terminal on macOS starts a login shell.
            Shell::Bash if cfg!(target_os = "macos") => dirs.home().join(".bash_profile"),
            Shell::Bash => dirs.home().join(".bashrc"),
            Shell::Zsh => zsh_folder.unwrap_or(dirs.home().to_owned()).join(".zshrc"),
            Shell::Fish => dirs.user_config().join("fish/config.fish"),
        };
        Some(Self { file, line: shell.line() })
    }

    pub fn is_there(&self) -> bool {
        let content = fs::read(&self.file).unwrap_or_default();
        let loads = |line: &str| line.contains("fusejail shell") && !line.trim().starts_with('#');
        String::from_utf8_lossy(&content).lines().any(loads)
    }

    pub fn add(&self) -> io::Result<()> {
        self.file.parent().map(fs::create_dir_all).transpose()?;
        let mut file = File::options().append(true).create(true).open(&self.file)?;
        let is_unended = fs::read(&self.file)?.last().is_some_and(|last| *last != b'\n');
        writeln!(file, "{}{}{MARK}", if is_unended { "\n" } else { "" }, self.line)
    }
}

/// Takes the added line out of `file`, or of the one that it links to. Says whether it was there.
pub fn remove(file: &Path) -> io::Result<bool> {
    let Some(file) = fusejail_policy::disk::found(file.canonicalize())? else { return Ok(false) };
    let old = fs::read(&file)?;
    let is_users = |line: &&[u8]| !line.trim_ascii_end().ends_with(MARK.as_bytes());
    let new =
        old.split_inclusive(|byte| *byte == b'\n').filter(is_users).collect::<Vec<_>>().concat();
    if new != old {
        let mut draft = tempfile::NamedTempFile::new_in(file.with_file_name("."))?;
        draft.write_all(&new)?;
        draft.as_file().set_permissions(file.metadata()?.permissions())?;
        draft.persist(&file)?;
    }
    Ok(new != old)
}
