//! The API inside `fusejail run`, where the supervisor decides.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::local::Who;
use super::{Scope, denial};
use crate::control::{Ask, Client, Message, Mode, Need, Reply};
use crate::dirs::Dirs;
use crate::engine::Reason;
use crate::error::Denial;
use crate::manifest::Manifest;
use crate::root::Root;
use crate::{Error, Operation, Package, Result};

pub struct Remote {
    pub client: Client,
    pub dirs: Dirs,
    /// Where a manifest's relative paths start.
    pub project: PathBuf,
    /// The generators that the user named.
    pub named: Mutex<Vec<Package>>,
}

impl Remote {
    /// Without an operation, it is about seeing the path.
    pub fn judge(
        &self,
        who: &Who,
        path: &Path,
        operation: Option<Operation>,
        mode: Mode,
    ) -> Result<Reason> {
        let ask = Ask::Access { path: path.to_owned(), operation, mode };
        verdict(who, self.client.call(&message(who, ask))?)
    }

    pub async fn check(&self, who: &Who, path: &Path, operation: Operation) -> Result<Reason> {
        // What is allowed already must not wait behind somebody else's question.
        let operation = Some(operation);
        if self.judge(who, path, operation, Mode::Probe).is_ok() {
            return self.judge(who, path, operation, Mode::Assert);
        }
        let ask = Ask::Access { path: path.to_owned(), operation, mode: Mode::Check };
        verdict(who, self.client.ask(message(who, ask)).await?)
    }

    /// Succeeds if `scope` is granted already.
    pub fn require(&self, who: &Who, scope: &Scope) -> Result<()> {
        let ask = Ask::Scope { need: self.need(scope)?, asks: false };
        verdict(who, self.client.call(&message(who, ask))?).map(drop)
    }

    pub async fn request(&self, who: &Who, scope: &Scope) -> Result<()> {
        let ask = Ask::Scope { need: self.need(scope)?, asks: true };
        verdict(who, self.client.ask(message(who, ask)).await?).map(drop)
    }

    pub async fn admit(&self, package: &Package) -> Result<()> {
        let ask =
            Ask::Admit { package: package.clone(), named: self.named.lock().contains(package) };
        match self.client.ask(Message::new(None, ask)).await? {
            Reply::Done => Ok(()),
            Reply::NotAdmitted { blocked } => Err(denial::admission(package, blocked)),
            other => Err(failure(other)),
        }
    }

    pub async fn declare(&self, manifest: &Manifest) -> Result<()> {
        let declared = manifest.declared(&self.dirs, &self.project)?.into_iter();
        let needs =
            declared.map(|it| (Need { path: it.root.path, access: it.root.access }, it.reason));
        let message = Message::new(Some(manifest.package.clone()), Ask::Declared(needs.collect()));
        match self.client.ask(message).await? {
            Reply::Done => Ok(()),
            other => Err(failure(other)),
        }
    }

    fn need(&self, scope: &Scope) -> Result<Need> {
        let root = Root::named(&self.dirs.expand(&scope.path, Path::new("")), scope.access)?;
        Ok(Need { path: root.path, access: root.access })
    }
}

/// The error for a call that would need the permissions file.
pub fn only_outside(command: &str) -> Error {
    Error::invalid(format!(
        "saved grants are out of reach inside `fusejail run`; use `fusejail {command}` outside it"
    ))
}

fn message(who: &Who, ask: Ask) -> Message {
    Message::new(who.package.clone(), ask)
}

fn verdict(who: &Who, reply: Reply) -> Result<Reason> {
    match reply {
        Reply::Allowed(reason) => Ok(reason),
        Reply::Denied { path, operation, rule, message } => {
            let (path, operation, generator) = (Some(path), Some(operation), who.package.clone());
            Err(Error::denied(message, Denial { path, operation, rule: rule.id(), generator }))
        }
        other => Err(failure(other)),
    }
}

fn failure(reply: Reply) -> Error {
    match reply {
        Reply::Failed(message) => Error::invalid(message),
        _ => {
            Error::invalid("the supervisor of this run gave a reply that does not fit the request")
        }
    }
}
