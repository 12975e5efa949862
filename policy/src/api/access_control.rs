//! The handle through which a generator, or its host, consults the policy.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::judge::{Judge, Stop};
use super::local::{Local, Who};
use super::remote::Remote;
use super::target::{Disk, Last, Target};
use super::{Allowed, Builder, Files, Operation, Remember, Request, Scope};
use crate::control::Mode;
use crate::disk::Tree;
use crate::engine::{Backing, Intent, Permit};
use crate::manifest::Manifest;
use crate::text::printable;
use crate::{Error, Package, Result};

/// Who decides.
pub(super) enum Backend {
    Local(Box<Local>),
    Remote(Box<Remote>),
    Permissive,
}

pub(super) struct Shared {
    pub backend: Backend,
    tree: OnceLock<Tree>,
}

/// The policy of one execution of a generator. Clones share it, and its audit log.
///
/// The [crate's documentation](crate) has an example.
#[derive(Clone)]
pub struct AccessControl {
    pub(super) shared: Arc<Shared>,
    pub(super) who: Arc<Who>,
}

impl AccessControl {
    /// Starts with nothing allowed but the system folders and what the user has saved.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Allows everything, and neither reads nor writes a file of fusejail's. This is for a
    /// generator's own tests.
    ///
    /// ```
    /// use fusejail_policy::{AccessControl, Request};
    ///
    /// assert!(AccessControl::permissive().assert(&Request::write("/anywhere")).is_ok());
    /// ```
    pub fn permissive() -> Self {
        Self::new(Backend::Permissive, Who::default())
    }

    pub(super) fn new(backend: Backend, who: Who) -> Self {
        Self { shared: Arc::new(Shared { backend, tree: OnceLock::new() }), who: Arc::new(who) }
    }

    /// A clone whose accesses, questions and errors name `package`. The policy stays one: from
    /// the clone's first access on, what is saved for `package` counts for all.
    #[must_use]
    pub fn for_package(&self, package: Package) -> Self {
        Self { shared: Arc::clone(&self.shared), who: Arc::new(Who::new(Some(package))) }
    }

    /// File operations under this policy.
    pub fn files(&self) -> Files {
        Files::new(self.clone())
    }

    /// Judges and logs `request`. It never asks: what would need an answer is denied.
    pub fn assert(&self, request: &Request) -> Result<Allowed> {
        match &self.shared.backend {
            Backend::Local(local) => {
                self.attempt(local, request, false).map_err(|stop| local.error(&self.who, stop))
            }
            Backend::Remote(remote) => {
                let (path, operation) = (self.locate(request)?.path, Some(request.operation));
                let reason = remote.judge(&self.who, &path, operation, Mode::Assert)?;
                Ok(Allowed { path, rule: reason.id(), filtered: false })
            }
            Backend::Permissive => Ok(Allowed {
                path: self.locate(request)?.path,
                rule: "permissive",
                filtered: false,
            }),
        }
    }

    /// As [`assert`](Self::assert), but asks the user about a path that a grant would open.
    /// Checks under one folder that run side by side share one question.
    pub async fn check(&self, request: &Request) -> Result<Allowed> {
        match &self.shared.backend {
            Backend::Local(local) => {
                let attempt = |asks| self.attempt(local, request, asks);
                local.settle(&self.who, Remember::Saved, attempt).await
            }
            Backend::Remote(remote) => {
                let path = self.locate(request)?.path;
                let reason = remote.check(&self.who, &path, request.operation).await?;
                Ok(Allowed { path, rule: reason.id(), filtered: false })
            }
            Backend::Permissive => self.assert(request),
        }
    }

    /// Asks the user for `scope`, unless it is granted already. A scope that is protected,
    /// denied, declined earlier, or missing and only to be read is refused without a question.
    pub async fn request(&self, scope: &Scope, remember: Remember) -> Result<()> {
        match &self.shared.backend {
            Backend::Local(local) => {
                let root = local.root(&scope.path, scope.access)?;
                let attempt = |asks| {
                    let target = Target::at(self.tree().map_err(Stop::Failed)?, root.path.clone());
                    self.judging(local, &target, asks, |judge| judge.scope(&root))
                };
                local.settle(&self.who, remember, attempt).await.map(drop)
            }
            Backend::Remote(remote) => remote.request(&self.who, scope).await,
            Backend::Permissive => Ok(()),
        }
    }

    /// Whether [`assert`](Self::assert) would allow `request`. Nothing is logged.
    pub fn permits(&self, request: &Request) -> bool {
        let Ok(target) = self.locate(request) else { return false };
        self.probe(&target, Some(request.operation))
    }

    /// Whether `path` may appear among the results of a glob or a listing, as a secret's name may
    /// and a credential location may not. A link stands for itself. Nothing is logged.
    pub fn is_visible(&self, path: impl AsRef<Path>) -> bool {
        let Ok(target) = self.find(path.as_ref(), Last::Itself) else { return false };
        self.probe(&target, None)
    }

    /// Says that the caller has just written all of the file at `path` by its own means, so that
    /// it may read back a `.env` of its own making. It does nothing unless a request to write that
    /// path was allowed before.
    pub fn mark_created(&self, path: impl AsRef<Path>) -> Result<()> {
        let Backend::Local(local) = &self.shared.backend else { return Ok(()) };
        let target = self.find(path.as_ref(), Last::Follow)?;
        if let (true, Ok(stat)) = (local.was_writable(&target.path), target.existing()) {
            let at = Permit::new(&target.path, Intent::Write, Backing::Host);
            local.session.changes().made(&at, &stat);
        }
        Ok(())
    }

    /// Decides whether `package` may run; call it before installing or loading one. A blocked
    /// package never may, and an allowed one may. About any other the user is asked, once.
    pub async fn admit(&self, package: &Package) -> Result<()> {
        match &self.shared.backend {
            Backend::Local(local) => local.admit(package).await,
            Backend::Remote(remote) => remote.admit(package).await,
            Backend::Permissive => Ok(()),
        }
    }

    /// [Admits](Self::admit) the npm package in `folder`, and makes that folder readable. The
    /// access that its `package.json` declares is then put to the user as one question; after a
    /// no, the package runs without it.
    ///
    /// Gives the package, which is named by its folder unless it is installed from a registry.
    pub async fn admit_folder(&self, folder: impl AsRef<Path>) -> Result<Package> {
        let folder = folder.as_ref().to_owned();
        let manifest = Manifest::read(&folder)?.ok_or_else(|| {
            let folder = printable(&folder);
            Error::invalid(format!("{folder} has no package.json; name the package's top folder"))
        })?;
        match &self.shared.backend {
            Backend::Local(local) => {
                local.admit(&manifest.package).await?;
                local.open_package(self.tree()?, &manifest).await?;
            }
            Backend::Remote(remote) => {
                remote.admit(&manifest.package).await?;
                remote.declare(&manifest).await?;
            }
            Backend::Permissive => {}
        }
        Ok(manifest.package)
    }

    /// The name of this execution in the audit log, for `fusejail log`, if it has a log of its own.
    pub fn run_id(&self) -> Option<&str> {
        match &self.shared.backend {
            Backend::Local(local) => Some(local.session.log().id()),
            _ => None,
        }
    }

    /// Seals the audit log, after which every clone refuses all access. Dropping the last clone
    /// seals it too, but cannot report a failure.
    pub fn close(&self) -> Result<()> {
        self.close_with(None)
    }

    /// [`close`](Self::close), with the exit status of one of fusejail's own commands.
    #[doc(hidden)]
    pub fn close_with(&self, status: Option<i32>) -> Result<()> {
        match &self.shared.backend {
            Backend::Local(local) => local.close(status),
            Backend::Remote(remote) => {
                remote.client.close();
                Ok(())
            }
            Backend::Permissive => Ok(()),
        }
    }
}

impl AccessControl {
    pub(super) fn tree(&self) -> Result<&Tree> {
        if let Some(tree) = self.shared.tree.get() {
            return Ok(tree);
        }
        let tree = Tree::host().map_err(|cause| Error::io("open", Path::new("/"), cause))?;
        Ok(self.shared.tree.get_or_init(|| tree))
    }

    pub(super) fn find(&self, name: &Path, last: Last) -> Result<Target> {
        Target::find(self.tree()?, name, last)
    }

    fn locate(&self, request: &Request) -> Result<Target> {
        // To the kernel, `link/` is the link's target.
        let name = request.path.as_os_str().as_encoded_bytes();
        let follows = matches!(request.operation, Operation::Read | Operation::Write)
            || name.ends_with(b"/")
            || name.ends_with(b"/.");
        self.find(&request.path, if follows { Last::Follow } else { Last::Itself })
    }

    pub(super) fn judging<T>(
        &self,
        local: &Local,
        target: &Target,
        asks: bool,
        how: impl FnOnce(Judge) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        local.refresh(&self.who).map_err(Stop::Failed)?;
        let facts = Disk::new(self.tree().map_err(Stop::Failed)?, &local.session, target);
        how(local.judge(&facts, &self.who, asks))
    }

    fn attempt(&self, local: &Local, request: &Request, asks: bool) -> Result<Allowed, Stop> {
        let target = self.locate(request).map_err(Stop::Failed)?;
        let operation = request.operation;
        let leave =
            self.judging(local, &target, asks, |judge| judge.operation(&target.path, operation))?;
        let stat = target.stat().map_err(|e| Stop::Failed(Error::io("check", &target.path, e)))?;
        let filtered = leave.filter.is_some();
        if operation == Operation::Write && !filtered && stat.is_none_or(|stat| stat.is_file()) {
            local.note_writable(&target.path);
        }
        Ok(Allowed { path: target.path, rule: leave.reason.id(), filtered })
    }

    /// Judges without logging. Without an operation, it is about seeing the path.
    pub(super) fn probe(&self, target: &Target, operation: Option<Operation>) -> bool {
        let path = &target.path;
        match &self.shared.backend {
            Backend::Local(local) => {
                let unlogged = |judge: Judge| {
                    let judge = Judge { records: false, ..judge };
                    match operation {
                        Some(operation) => judge.operation(path, operation),
                        None => judge.intent(path, Intent::Lookup),
                    }
                };
                self.judging(local, target, false, unlogged).is_ok()
            }
            Backend::Remote(remote) => {
                remote.judge(&self.who, path, operation, Mode::Probe).is_ok()
            }
            Backend::Permissive => true,
        }
    }
}

impl fmt::Debug for AccessControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("AccessControl");
        fields.field("run", &self.run_id()).field("package", &self.who.package);
        fields.finish_non_exhaustive()
    }
}
