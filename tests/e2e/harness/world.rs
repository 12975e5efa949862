//! A throwaway home folder and project, and the user who works in them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::closed::Closed;
use super::stand_in::{self, StandIn};
use super::tools::{registry_settings, tool, worlds_folder};
use super::{Cmd, is_root};

/// Every fake secret of a world holds this text, so one search shows whether any got out.
pub const SECRET: &str = "canary-7c1f09e2";

const SANDBOX: &[&str] = &["--launcher", "sandbox"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum User {
    /// Whoever started the tests.
    #[default]
    Caller,
    /// Not root: the caller, or a stand-in when that is root. Only the stand-in's own commands see
    /// what it mounts. Files that the test makes become its own whenever a command starts.
    Ordinary,
}

impl User {
    /// Root and an ordinary user, as far as the caller can be both.
    pub fn all() -> Vec<Self> {
        if is_root() { vec![Self::Caller, Self::Ordinary] } else { vec![Self::Caller] }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// The project is `~/code/app`, beside `~/code/outside`.
    #[default]
    ProjectInHome,
    /// The project is directly in /tmp.
    ProjectInTmp,
    /// The project is `~/code/app`, and the home folder is below /tmp.
    HomeInTmp,
}

/// The choices that make a [`World`].
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub user: User,
    pub layout: Layout,
    /// Given to every `fusejail run`, such as `--launcher sandbox`.
    pub run_flags: &'static [&'static str],
}

/// A home folder with fake secrets and a git identity, an empty project, and a folder outside it
/// that holds the file `secret`. Commands start in the project, with a clean environment in which
/// `$PROJECT` and `$OUTSIDE` name those two.
///
/// Where a method takes a path, `~/x` is in the home folder and a relative one is in the project.
pub struct World {
    pub home: PathBuf,
    pub project: PathBuf,
    pub outside: PathBuf,
    pub setup: Setup,
    pub(super) env: BTreeMap<OsString, OsString>,
    pub(super) closed: Option<Closed>,
    pub(super) stand_in: Option<StandIn>,
    pub(super) folders: Vec<TempDir>,
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl World {
    pub fn new() -> Self {
        Self::with(Setup::default())
    }

    pub fn of(user: User) -> Self {
        Self::with(Setup { user, ..Setup::default() })
    }

    /// A world for each of [`User::all`].
    pub fn for_each_user() -> impl Iterator<Item = Self> {
        User::all().into_iter().map(Self::of)
    }

    /// A world for each launcher and each of [`User::all`].
    pub fn for_each_launcher() -> impl Iterator<Item = Self> {
        Self::for_each_user().chain(User::all().into_iter().map(Self::sandboxed))
    }

    /// A world whose runs use the sandbox launcher.
    pub fn sandboxed(user: User) -> Self {
        Self::with(Setup { user, run_flags: SANDBOX, ..Setup::default() }).with_own_mounts()
    }

    pub fn is_sandboxed(&self) -> bool {
        self.setup.run_flags == SANDBOX
    }

    /// Has the sandbox launcher mount in this world, where [`World::mounts`] looks.
    pub fn with_own_mounts(mut self) -> Self {
        self.set_env("XDG_RUNTIME_DIR", self.mkdir(self.home.with_file_name("run")));
        self
    }

    pub fn with(setup: Setup) -> Self {
        let in_tmp = setup.layout == Layout::HomeInTmp;
        let mut folders = vec![new_folder(&if in_tmp { "/tmp".into() } else { worlds_folder() })];
        let top = folders[0].path().to_owned();
        let home = top.join("home");
        let mut project = home.join("code/app");
        if setup.layout == Layout::ProjectInTmp {
            folders.push(new_folder(Path::new("/tmp")));
            project = folders[1].path().to_owned();
        }
        let stand_in = (setup.user == User::Ordinary && is_root())
            .then(|| StandIn::new(&top.join("stand-in"), built_program(), &home));
        let outside = home.join("code/outside");
        let env = registry_settings().into_iter().collect();
        let mut world =
            Self { home, project, outside, setup, env, closed: None, stand_in, folders };
        world.furnish();
        world
    }

    fn furnish(&mut self) {
        self.mkdir(&self.project);
        self.write("~/.gitconfig", "[user]\n\tname = Test User\n\temail = test@example.com\n");
        self.write("~/.npmrc", format!(
            "init-license=0BSD\nupdate-notifier=false\n//registry.invalid/:_authToken={SECRET}\n"
        ));
        self.write("~/.bashrc", "# start-up\n");
        for file in [".ssh/id_rsa", ".aws/credentials", "Documents/diary", "code/outside/secret"] {
            self.write(self.home.join(file), format!("{SECRET}\n"));
        }
        self.set_env("HOME", self.home.clone());
        self.set_env("PROJECT", self.project.clone());
        self.set_env("OUTSIDE", self.outside.clone());
        self.set_env("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin");
        self.set_env("LANG", "C.UTF-8");
        self.set_env("TERM", "xterm");
        self.set_env("TEST_WORLD", self.folders[0].path().to_owned());
        for name in
            ["NO_UPDATE_NOTIFIER", "NEXT_TELEMETRY_DISABLED", "PIP_DISABLE_PIP_VERSION_CHECK"]
        {
            self.set_env(name, "1");
        }
    }

    /// Sets a variable for every later command.
    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.into(), value.into());
    }

    /// Puts `folder` first on `PATH`.
    pub fn add_to_path(&mut self, folder: impl AsRef<Path>) {
        let path =
            [self.path(folder).as_os_str(), &self.env[OsStr::new("PATH")]].join(":".as_ref());
        self.set_env("PATH", path);
    }

    /// Puts tools that `scripts/setup` installed on `PATH`, such as `node` and `create-vite`.
    #[track_caller]
    pub fn using(mut self, tools: &[&str]) -> Self {
        for name in tools {
            self.add_to_path(tool(name).join("bin"));
        }
        self
    }

    /// The fusejail program, where this world's user can run it.
    pub fn program(&self) -> &Path {
        self.stand_in.as_ref().map_or(built_program(), |user| &user.program)
    }

    /// `fusejail ARGS`.
    pub fn fusejail(&self, args: &[&str]) -> Cmd<'_> {
        self.command(self.program()).args(args)
    }

    /// `fusejail run FLAGS -- COMMAND`.
    pub fn run(&self, flags: &[&str], command: &[&str]) -> Cmd<'_> {
        self.fusejail(&["run"]).args(self.setup.run_flags).args(flags).arg("--").args(command)
    }

    /// `fusejail run FLAGS -- sh -c SCRIPT`.
    pub fn sh(&self, flags: &[&str], script: &str) -> Cmd<'_> {
        self.run(flags, &["sh", "-c", script])
    }

    /// `sh -ec SCRIPT`, unconfined. `$FUSEJAIL` is the program.
    pub fn host(&self, script: &str) -> Cmd<'_> {
        self.command("sh").args(["-ec", script]).env("FUSEJAIL", self.program())
    }

    /// Any program, unconfined.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Cmd<'_> {
        Cmd::new(self, program.as_ref())
    }

    pub(super) fn hand_over(&self) {
        self.folders.iter().for_each(|folder| stand_in::hand_over(folder.path()));
    }
}

fn built_program() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_fusejail"))
}

/// A folder whose name npm accepts as a package's, which rules out capital letters.
fn new_folder(parent: &Path) -> TempDir {
    fs::create_dir_all(parent).unwrap();
    let name = format!("world-{:x}", RandomState::new().hash_one(()));
    let mut builder = tempfile::Builder::new();
    builder.prefix(&name).rand_bytes(0).tempdir_in(parent.canonicalize().unwrap()).unwrap()
}
