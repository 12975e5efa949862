//! Settings are checked with the programs that read them: git and npm.

mod git_syntax;
mod round_trip;

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// A throwaway project and home, in which real tools read and edit one settings file.
struct Project {
    dir: TempDir,
    file: &'static str,
}

impl Project {
    fn new(file: &'static str, content: impl AsRef<[u8]>) -> Self {
        let project = Self { dir: TempDir::new().unwrap(), file };
        if file.starts_with(".git/") {
            project.run("git init -q").unwrap();
        }
        fs::write(project.dir.path().join("package.json"), "{}").unwrap();
        project.write(content);
        project
    }

    fn write(&self, content: impl AsRef<[u8]>) {
        fs::write(self.dir.path().join(self.file), content).unwrap();
    }

    fn read(&self) -> String {
        fs::read_to_string(self.dir.path().join(self.file)).unwrap()
    }

    /// What the command printed, or `None` if it failed.
    fn run(&self, command: &str) -> Option<String> {
        let mut words = command.split(' ');
        let output = Command::new(words.next().unwrap())
            .args(words)
            .current_dir(&self.dir)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.dir.path().join("home"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("npm_config_update_notifier", "false")
            .output()
            .unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }
}
