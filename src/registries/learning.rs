//! Learning the registries of the installed package managers, by having each download a package.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result};
use fusejail_policy::dirs::{Dirs, create_private};
use fusejail_policy::hosts::{HostPattern, HostRules};
use fusejail_policy::options::Launcher;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Sources;

const VERSION: u32 = 1;
/// How long one trial may take.
const PATIENCE: Duration = Duration::from_secs(60);
/// For how many seconds a refusal starts no new trial: after one that worked, and one that did not.
const FRESH: [i64; 2] = [7 * 24 * 3600, 120];

static TRIALS: LazyLock<Trials> = LazyLock::new(|| {
    toml::from_str(include_str!("trials.toml")).expect("the built-in trials are valid")
});

#[derive(Deserialize)]
struct Trials {
    tool: Vec<Tool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Tool {
    pub name: String,
    commands: Vec<Vec<String>>,
    known_by: Vec<String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// What came of a tool's trials.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Lesson {
    /// The hosts that it reached, besides those that the user's settings name.
    pub hosts: Vec<HostPattern>,
    /// Whether the last trial failed. The hosts are then from an earlier one.
    pub failed: bool,
    /// When that was, in seconds since 1970.
    time: i64,
}

/// The file of what was learnt. It can be made again, so one that cannot be read counts as empty.
#[derive(Default, Serialize, Deserialize)]
pub struct Learnt {
    version: u32,
    tools: BTreeMap<String, Lesson>,
}

impl Learnt {
    fn file(dirs: &Dirs) -> PathBuf {
        dirs.state().join("registries.json")
    }

    pub fn load(dirs: &Dirs) -> Self {
        let stored =
            serde_json::from_slice::<Self>(&fs::read(Self::file(dirs)).unwrap_or_default());
        stored.ok().filter(|it| it.version == VERSION).unwrap_or_default()
    }

    pub fn hosts(&self) -> Vec<HostPattern> {
        self.tools.values().flat_map(|lesson| lesson.hosts.clone()).collect()
    }

    pub fn is_fresh(&self, tool: &Tool) -> bool {
        let age = |lesson: &Lesson| Timestamp::now().as_second().saturating_sub(lesson.time);
        self.tools
            .get(&tool.name)
            .is_some_and(|it| (0..FRESH[usize::from(it.failed)]).contains(&age(it)))
    }

    /// Saves the result of a trial, which is `None` if it failed.
    fn remember(dirs: &Dirs, tool: &Tool, hosts: Option<Vec<HostPattern>>) -> Result<Lesson> {
        create_private(dirs.state())?;
        let lock = fs::File::create(dirs.state().join("registries.lock"))?;
        lock.lock()?;
        let mut all = Self { version: VERSION, ..Self::load(dirs) };
        let lesson = all.tools.entry(tool.name.clone()).or_default();
        let (failed, time) = (hosts.is_none(), Timestamp::now().as_second());
        *lesson = Lesson { hosts: hosts.unwrap_or(lesson.hosts.clone()), failed, time };
        let (lesson, mut draft) = (lesson.clone(), tempfile::NamedTempFile::new_in(dirs.state())?);
        draft.write_all(&serde_json::to_vec_pretty(&all)?)?;
        draft.persist(Self::file(dirs))?;
        Ok(lesson)
    }
}

/// Runs trials, with the user's own tools and never with those of a project.
pub struct Teacher {
    dirs: Dirs,
    path: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    flags: Vec<String>,
}

impl Teacher {
    /// `writable` is what commands can write, the current project included.
    pub fn new(
        dirs: &Dirs,
        writable: &[PathBuf],
        rules: &HostRules,
        launcher: Option<Launcher>,
    ) -> Self {
        let mut flags: Vec<_> =
            rules.denied.iter().map(|host| format!("--deny-host={host}")).collect();
        flags.extend((launcher == Some(Launcher::Sandbox)).then(|| "--launcher=sandbox".into()));
        let path = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        Self { dirs: dirs.clone(), path, writable: writable.to_vec(), flags }
    }

    /// Also looks for tools beside `program`, if that was named by its path.
    pub fn beside(mut self, program: &Path) -> Self {
        self.path.extend(program.parent().filter(|it| it.is_absolute()).map(Path::to_owned));
        self
    }

    /// The tools that are installed.
    pub fn installed(&self) -> impl Iterator<Item = &'static Tool> {
        TRIALS.tool.iter().filter(|tool| tool.commands.iter().any(|words| self.has(&words[0])))
    }

    /// The installed tools that the process `pid` may be, the likeliest first.
    pub fn tools_of(&self, pid: u32) -> Vec<&'static Tool> {
        let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        let line = String::from_utf8_lossy(&line);
        // `/bin/python3.12` and `yarn-4.1.0.cjs` are known by their first letters.
        let names = line.split(['\0', ' ']).take(3).filter_map(|word| word.rsplit('/').next());
        let names: Vec<_> =
            names.filter_map(|it| it.split(|c: char| !c.is_ascii_alphabetic()).next()).collect();
        self.installed()
            .filter(|tool| tool.known_by.iter().any(|it| names.contains(&it.as_str())))
            .collect()
    }

    fn is_users(&self, path: &Path) -> bool {
        let sources =
            Sources { dirs: &self.dirs, variables: BTreeMap::new(), writable: &self.writable };
        !path.to_string_lossy().contains("node_modules/.bin") && sources.untouched(path).is_some()
    }

    fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.path.iter().filter(|folder| self.is_users(folder))
    }

    fn has(&self, program: &str) -> bool {
        let first = self.folders().map(|folder| folder.join(program)).find(|file| file.is_file());
        first.is_some_and(|file| self.is_users(&file))
    }

    /// Runs the trial of `tool`, and saves what came of it.
    pub fn learn(&self, tool: &Tool) -> Result<Lesson> {
        let mut commands = tool.commands.iter().filter(|words| self.has(&words[0]));
        let hosts = commands.find_map(|words| {
            self.trial(tool, words)
                .inspect_err(|error| tracing::info!(%error, ?words, "a trial failed"))
                .ok()
        });
        Learnt::remember(&self.dirs, tool, hosts).context("cannot save the learnt registries")
    }

    fn trial(&self, tool: &Tool, words: &[String]) -> Result<Vec<HostPattern>> {
        let top = tempfile::Builder::new().prefix("fusejail-trial-").tempdir()?;
        let [project, state, result] =
            ["trial", "state", "hosts"].map(|name| top.path().join(name));
        fs::create_dir(&project)?;
        tool.files.iter().try_for_each(|(name, content)| fs::write(project.join(name), content))?;
        let mut run = Command::new("/proc/self/exe");
        run.args(["run", "--network=guarded", "--no-saved-options", "--no-prompt", "--learn-into"]);
        run.arg(&result).args(&self.flags).arg("--").args(words).current_dir(&project);
        // With a state of its own, the trial is not taken for the user's newest run.
        run.envs(&tool.env)
            .env("XDG_STATE_HOME", state)
            .env("PATH", env::join_paths(self.folders())?);
        let mut run =
            run.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let start = Instant::now();
        while run.try_wait()?.is_none() && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(20));
        }
        run.kill()?;
        let status = run.wait()?;
        anyhow::ensure!(status.success(), "it ended with {status}");
        Ok(fs::read_to_string(result)?.lines().filter_map(|line| line.parse().ok()).collect())
    }
}
