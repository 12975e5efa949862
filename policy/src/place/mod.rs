//! Where a run works, if that is not simply the current folder, and when to offer that.

mod answers;
mod workspace;

use std::fs;
use std::path::{Path, PathBuf};

pub use answers::Answers;
pub use workspace::Workspace;

use crate::dirs::Dirs;

/// What makes a folder a project.
const PROJECT_FILES: &str = ".git .hg .svn .jj package.json deno.json Cargo.toml go.mod \
    pyproject.toml setup.py requirements.txt Gemfile pom.xml build.gradle build.gradle.kts \
    composer.json mix.exs Makefile CMakeLists.txt";
/// The most entries in which other projects are looked for.
const EXAMINED: usize = 200;

/// A better place for a run than the one that it was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Offer {
    Workspace(Workspace),
    /// New folders in this one, and nothing that is there.
    New(PathBuf),
}

impl Offer {
    /// [`Offer::New`], if `folder` is the home folder, or is no project and holds others.
    pub fn new_in(folder: &Path, dirs: &Dirs) -> Option<Self> {
        let is_project = |at: &Path| PROJECT_FILES.split(' ').any(|name| at.join(name).exists());
        let folders_in = |at: &Path| {
            let entries = fs::read_dir(at).into_iter().flatten().flatten();
            entries.map(|entry| entry.path()).filter(|path| path.is_dir()).take(EXAMINED)
        };
        // People also sort their repositories, as in `~/code/work/api`.
        let holds_projects = || {
            let mut deeper = folders_in(folder).flat_map(|it| folders_in(&it)).take(EXAMINED);
            folders_in(folder).any(|it| is_project(&it))
                || deeper.any(|it| it.join(".git").exists())
        };
        let is_usable = !dirs.home().starts_with(folder) && !workspace::is_shared(folder);
        let fits = folder == dirs.home() || is_usable && !is_project(folder) && holds_projects();
        fits.then(|| Self::New(folder.to_owned()))
    }

    /// The folder that it is about.
    pub fn folder(&self) -> &Path {
        match self {
            Self::Workspace(workspace) => &workspace.root,
            Self::New(folder) => folder,
        }
    }

    /// The option that takes it up.
    pub fn option(&self) -> &'static str {
        match self {
            Self::Workspace(_) => "workspace",
            Self::New(_) => "new",
        }
    }

    /// The question, without its keys, for a run that was given `project`.
    pub fn words(&self, project: &Path, dirs: &Dirs) -> Vec<String> {
        let folder = dirs.show(self.folder());
        let (fact, question) = match self {
            Self::Workspace(workspace) => (
                workspace.relation(project, dirs),
                format!("Let the command work in {} (--workspace)?", workspace.extent(dirs)),
            ),
            Self::New(path) => (
                match path == dirs.home() {
                    true => "the home folder is too much to take as the project".into(),
                    false => {
                        format!("{folder} holds other projects, which the command could change")
                    }
                },
                "Let it use only the new folders that it makes here (--new)?".into(),
            ),
        };
        vec![format!("fusejail: {fact}"), format!("  {question}")]
    }
}
