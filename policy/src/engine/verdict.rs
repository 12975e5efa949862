//! What is asked of the policy, and what it answers.

use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::EntryKind;
use crate::Access;
use crate::content::Class;
use crate::repository::Change;
use crate::settings::Format;

/// What is about to be done to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// Learn that it exists, its attributes, or a link's target.
    Lookup,
    List,
    Read,
    /// Change an existing file's content in place.
    Write,
    /// Change its mode, times or extended attributes.
    Attributes,
    /// Make it, where nothing is.
    Create(EntryKind),
    /// Put something else in its place in one step, whether or not it exists.
    Replace(EntryKind),
    Delete,
}

impl Intent {
    pub fn changes(self) -> bool {
        !matches!(self, Self::Lookup | Self::List | Self::Read)
    }

    /// The grant that it needs.
    pub fn access(self) -> Access {
        if self.changes() { Access::Write } else { Access::Read }
    }

    /// What will be at the path afterwards, if that is something new.
    pub(super) fn puts(self) -> Option<EntryKind> {
        match self {
            Self::Create(kind) | Self::Replace(kind) => Some(kind),
            _ => None,
        }
    }
}

/// Which layer decided, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    OwnFiles,
    Credentials,
    SecretName,
    SecretContent,
    RunsLater,
    /// A link may not take the place of a root, or of a folder on the way to a protected path.
    Pinned,
    /// The record of a worktree outside the view. Released clients of a run know no such rule.
    #[serde(rename(serialize = "outside"))]
    Worktree,
    SavedDeny,
    SessionDeny,
    SessionGrant,
    SavedGrant,
    Project,
    Toolchain,
    Settings,
    System,
    Private,
    Ancestor,
    Marker,
    ReadOnly,
    Outside,
    /// A link whose `..` would lead out of a host mount.
    AboveMount,
}

impl Reason {
    /// Its name in the log.
    pub fn id(self) -> &'static str {
        match self {
            Self::OwnFiles => "own-files",
            Self::Credentials => "credentials",
            Self::SecretName => "secret-name",
            Self::SecretContent => "secret-content",
            Self::RunsLater => "runs-later",
            Self::Pinned => "pinned",
            Self::Worktree => "worktree",
            Self::SavedDeny => "saved-deny",
            Self::SessionDeny => "session-deny",
            Self::SessionGrant => "session-grant",
            Self::SavedGrant => "saved-grant",
            Self::Project => "project",
            Self::Toolchain => "toolchain",
            Self::Settings => "settings",
            Self::System => "system",
            Self::Private => "private",
            Self::Ancestor => "ancestor",
            Self::Marker => "marker",
            Self::ReadOnly => "read-only",
            Self::Outside => "outside",
            Self::AboveMount => "above-mount",
        }
    }
}

/// The rule that made a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    pub reason: Reason,
    /// How many names of the judged path the rule's own path has.
    pub(super) depth: usize,
}

impl Rule {
    pub(crate) fn about(path: &Path, reason: Reason) -> Self {
        Self { reason, depth: path.iter().count() - 1 }
    }

    /// The path that the rule is about, given the path that was judged.
    pub fn root(&self, judged: &Path) -> PathBuf {
        judged.iter().take(self.depth + 1).collect()
    }
}

/// Where an allowed path lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backing {
    /// On the host, or in the stage that stands for it.
    Host,
    /// A host folder or link that is shown only because it leads to a root.
    Ancestor,
    /// Not granted, but the user can be asked: only its existence and kind are shown.
    Outline,
    /// In the run's private space, which is discarded.
    Scratch(Lower),
}

/// What of the host shows through private space, where that has nothing of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lower {
    Nothing,
    Ancestor,
    Readable,
}

/// How a file's content is changed on its way to the command. Its length never is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// A settings file without its credentials. They are put back into what is written.
    Strip(Format),
    /// The secrets found in it are masked.
    Redact,
    /// Every value in it is masked.
    RedactAll,
    /// A dotenv file with its harmless values. The others are put back into what is written.
    Dotenv,
}

impl Filter {
    pub fn apply(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Strip(format) => {
                crate::settings::strip(format, bytes).unwrap_or_else(|| bytes.to_vec())
            }
            Self::Redact => crate::content::redact(bytes),
            Self::RedactAll => crate::content::redact_all_values(bytes),
            Self::Dotenv => crate::content::dotenv::show(bytes),
        }
    }

    /// What a file should hold once the command has made `edited` of what it was shown.
    /// `None` if that edit cannot be taken.
    pub fn restore(self, original: &[u8], edited: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Strip(format) => crate::settings::restore(format, original, edited),
            Self::Dotenv => crate::content::dotenv::merge(original, edited),
            Self::Redact | Self::RedactAll => None,
        }
    }
}

/// Leave to do one thing to one path. Only the policy makes these, and a store takes no bare path.
#[derive(Clone, Copy, Debug)]
pub struct Permit<'p> {
    pub(super) path: &'p Path,
    pub(super) intent: Intent,
    pub(super) backing: Backing,
    pub(super) filter: Option<Filter>,
}

impl<'p> Permit<'p> {
    pub(crate) fn new(path: &'p Path, intent: Intent, backing: Backing) -> Self {
        Self { path, intent, backing, filter: None }
    }

    /// The path, to look at its attributes.
    pub fn path(&self) -> &'p Path {
        self.path
    }

    /// The path, to open or list it.
    pub fn to_open(&self) -> io::Result<&'p Path> {
        self.path_if(self.intent != Intent::Lookup)
    }

    /// The path, to change it.
    pub fn to_change(&self) -> io::Result<&'p Path> {
        self.path_if(self.intent.changes())
    }

    fn path_if(&self, allowed: bool) -> io::Result<&'p Path> {
        if allowed { Ok(self.path) } else { Err(Errno::ACCESS.into()) }
    }

    pub fn backing(&self) -> Backing {
        self.backing
    }

    pub fn filter(&self) -> Option<Filter> {
        self.filter
    }

    /// Whether no file of the host can be read here.
    pub fn hides_host(&self) -> bool {
        matches!(self.backing, Backing::Scratch(Lower::Nothing | Lower::Ancestor))
    }

    /// Whether the policy made this to learn about the very file that an access is to, as opposed
    /// to learning whether the host has something at its path.
    pub fn is_inspection(&self) -> bool {
        self.intent != Intent::Lookup
    }

    /// Whether what is written here is discarded after the run.
    pub fn is_private(&self) -> bool {
        matches!(self.backing, Backing::Scratch(_))
    }
}

/// The grant to ask the user for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Question {
    /// The path that the command reached for.
    pub wanted: PathBuf,
    /// That path, or its folder.
    pub scope: PathBuf,
    pub access: Access,
    /// If there are any, it is these that are asked about, and nothing is granted.
    pub changes: Vec<Change>,
}

#[derive(Debug)]
pub enum Effect<'p> {
    Allow(Permit<'p>),
    /// Refused as if the path did not exist.
    Hide,
    /// Refused openly.
    Refuse,
    /// Refused unless the user agrees.
    Ask(Question),
    /// Refused because a fact about the file could not be had, or the log could not be written.
    Fail(io::Error),
}

/// The policy's answer.
#[derive(Debug)]
#[must_use]
pub struct Verdict<'p> {
    pub effect: Effect<'p>,
    pub rule: Rule,
    /// The class of the content, if it was scanned.
    pub class: Option<Class>,
    /// A refusal that tools expect and get past: of a missing path, a marker, an optional cache.
    pub probe: bool,
    /// Allowed only because nothing is enforced; `rule` is the one that would have refused.
    pub would_deny: bool,
    /// The changes to a repository for which it is refused.
    pub changes: Vec<Change>,
}

impl<'p> Verdict<'p> {
    pub(super) fn new(effect: Effect<'p>, reason: Reason, depth: usize) -> Self {
        Self {
            effect,
            rule: Rule { reason, depth },
            class: None,
            probe: false,
            would_deny: false,
            changes: Vec::new(),
        }
    }

    pub(super) fn probing(self, probe: bool) -> Self {
        Self { probe, ..self }
    }

    pub fn permit(&self) -> Option<Permit<'p>> {
        match self.effect {
            Effect::Allow(permit) => Some(permit),
            _ => None,
        }
    }

    /// For a caller that goes on without a permit, and so must not take a shortage for a refusal.
    pub fn try_permit(self) -> io::Result<Option<Permit<'p>>> {
        match self.effect {
            Effect::Fail(cause) if crate::disk::shortage(&cause).is_some() => Err(cause),
            _ => Ok(self.permit()),
        }
    }
}
