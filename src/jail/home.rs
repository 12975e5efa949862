//! The kept home of a run: opening it, and deciding at the end what becomes of it.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use fusejail_policy::disk::Tree;
use fusejail_policy::engine::{NewFolders, Policy};
use fusejail_policy::path::resolve;
use fusejail_policy::session::Session;
use fusejail_store::Lasting;

use super::scratch::Scratch;
use super::{Invocation, Jail, socket_variables};
use crate::homes::{self, Draft, Home, Owner};

pub struct KeptHome {
    /// Where its files are.
    pub files: PathBuf,
    kind: HomeKind,
    /// What sets it apart from the project's ordinary home.
    pub holds: Vec<String>,
    /// The rules at the start. A later one must not move a file from one store to the other.
    policy: Arc<Policy>,
    temporary: Vec<PathBuf>,
}

enum HomeKind {
    Shared {
        _in_use: Home,
    },
    /// It waits in the run's folder for the apply.
    Staged(Draft),
    /// It is in private space until the run has made its project.
    Unnamed(Draft, Scratch),
}

/// The folders that stay temporary.
pub fn temporary_folders() -> Vec<PathBuf> {
    let named = ["TMPDIR", "XDG_RUNTIME_DIR"].into_iter().filter_map(env::var_os);
    let all = ["/tmp", "/var/tmp"].into_iter().map(PathBuf::from).chain(named.map(PathBuf::from));
    all.filter(|it| it.is_absolute()).filter_map(|it| Some(resolve(&it).ok()?.path)).collect()
}

/// What sets a run apart from those that must not see its home.
fn holdings(Invocation { options, earner, .. }: &Invocation) -> Vec<String> {
    // An agent's socket has a new path at each login.
    let socket =
        |path: &PathBuf| match socket_variables(std::slice::from_ref(path)).into_iter().min() {
            Some(name) => format!("socket ${}", name.display()),
            None => format!("socket {}", path.display()),
        };
    let tokens = options.token.iter().map(|token| format!("token {token}"));
    let variables = options.env.iter().map(|name| format!("variable {}", name.0.display()));
    let grants = earner.iter().map(|name| format!("the grants of {name}"));
    tokens.chain(options.socket.iter().map(socket)).chain(variables).chain(grants).collect()
}

impl KeptHome {
    /// `None` unless the run keeps its home.
    pub fn open(session: &Session, invocation: &Invocation) -> Result<Option<Self>> {
        let (policy, log, options) = (session.policy(), session.log(), &invocation.options);
        let setup = policy.setup();
        if !options.keep_home || setup.audit_only {
            return Ok(None);
        }
        let (dirs, holds) = (&setup.dirs, holdings(invocation));
        let owner = setup.project.as_ref().map(|root| Owner::new(&root.path, holds.clone()));
        let kind = match (owner, options.stage) {
            (Some(owner), false) => HomeKind::Shared { _in_use: Home::open(dirs, &owner)? },
            (Some(owner), true) => HomeKind::Staged(Draft::of(dirs, &owner, log.dir())?),
            (None, true) => HomeKind::Staged(Draft::empty(log.dir())?),
            (None, false) => {
                let space = Scratch::create(dirs, &format!("{}-home", log.id()))?;
                HomeKind::Unnamed(Draft::empty(space.folder())?, space)
            }
        };
        let files = match &kind {
            HomeKind::Shared { _in_use: home } => home.files(),
            HomeKind::Staged(draft) | HomeKind::Unnamed(draft, _) => draft.files(),
        };
        let home = Self { files, kind, holds, temporary: temporary_folders(), policy };
        home.remove_start_up_files().context("cannot clear the kept home of start-up files")?;
        Ok(Some(home))
    }

    /// One may have come along with a folder, or lie behind a link.
    fn remove_start_up_files(&self) -> std::io::Result<()> {
        let tree = Tree::at(&self.files)?;
        // Most of them share their folders, of which few are there.
        let mut seen = HashMap::new();
        for file in self.policy.start_up_files() {
            for path in Vec::from_iter(file.ancestors()).into_iter().rev() {
                let found = seen.entry(path.to_owned()).or_insert_with(|| tree.stat(path).ok());
                if found.take_if(|stat| stat.is_link() || path == file).is_some() {
                    tree.remove_all(path)?;
                }
                if found.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    pub fn store(&self) -> std::io::Result<Lasting> {
        let (policy, temporary) = (Arc::clone(&self.policy), self.temporary.clone());
        let borrowed =
            if let HomeKind::Staged(draft) = &self.kind { &draft.borrowed[..] } else { &[] };
        Lasting::new(
            &self.files,
            move |path| policy.lasts(path, &temporary),
            borrowed.iter().copied(),
        )
    }

    /// Where the file that the command sees at `path` really is, if it is kept.
    pub fn real(&self, path: &Path) -> Option<PathBuf> {
        let inside = path.strip_prefix("/").ok()?;
        self.policy.lasts(path, &self.temporary).then(|| self.files.join(inside))
    }
}

impl Jail {
    /// Where the private file that the command sees at `path` really is.
    pub fn private_file(&self, path: &Path) -> PathBuf {
        let kept = self.home.as_ref().and_then(|home| home.real(path));
        kept.unwrap_or_else(|| self.scratch.real(path))
    }

    /// The one folder that a run under `--new` has left, if that is so.
    pub fn new_project(&self) -> Option<PathBuf> {
        let policy = self.session.policy();
        let NewFolders { made, .. } = policy.setup().new_folders.as_ref()?;
        let files = self.files();
        let mut left = made.iter().filter(|it| files.stat(it).is_some_and(|stat| stat.is_folder()));
        left.next().filter(|_| left.next().is_none()).cloned()
    }

    /// Gives the home of a run under `--new` to the folder that it left.
    pub(super) fn hand_over_home(&self) -> Result<()> {
        let Some((home, project)) = self.home.as_ref().zip(self.new_project()) else {
            return Ok(());
        };
        let owner = Owner::new(&project, home.holds.clone());
        match &home.kind {
            HomeKind::Staged(draft) => Ok(draft.give(owner)?),
            HomeKind::Unnamed(draft, space) => {
                draft.give(owner)?;
                homes::apply_draft(&self.dirs, space.folder())
            }
            HomeKind::Shared { .. } => Ok(()),
        }
    }
}
