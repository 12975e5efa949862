//! The protections that depend on the file: secret names, code that runs later, secret content.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::builtin::BUILTIN;
use super::decide::Case;
use super::position::{Git, GitPart};
use super::tree::Mark;
use super::{
    Backing, Effect, EntryKind, Filter, HostFacts, Intent, Lower, Permit, Policy, Reason, Secrets,
    Verdict,
};
use crate::Access;
use crate::content::{self, Class, SCAN_LIMIT};
use crate::root::Root;
use crate::settings::{self, Format};

/// What a file's content means for an access that its path allows.
#[derive(Default)]
pub(super) struct Guarded {
    pub filter: Option<Filter>,
    pub class: Option<Class>,
    pub refused: Option<Reason>,
}

impl Guarded {
    fn secret(filter: Option<Filter>, refused: Option<Reason>) -> Self {
        Self { filter, class: Some(Class::Secret), refused }
    }
}

impl Policy {
    /// The protection, if any, that makes a grant of exactly this path useless.
    pub(super) fn protection_of(&self, root: &Root) -> Option<Reason> {
        let intent = if root.access == Access::Write { Intent::Write } else { Intent::Read };
        let verdict = self.decide(&root.path, intent, &HostFacts);
        let reason = verdict.rule.reason;
        let protected = matches!(reason, Reason::SecretName | Reason::RunsLater);
        (protected && verdict.permit().is_none()).then_some(reason)
    }
}

impl<'p> Case<'_, 'p> {
    /// The second and third protected classes. `otherwise` is what the lower layers say.
    pub fn protected_by_name(&self, otherwise: &Verdict) -> io::Result<Option<Verdict<'p>>> {
        let backing = otherwise.permit().map_or(Backing::Host, |permit| permit.backing);
        let is_private = matches!(backing, Backing::Scratch(_));
        let here = self.at.depth;
        if self.intent.changes() {
            let lifted = self.at.has(Mark::Unprotected);
            if let (Some(depth), false) = (self.at.met(Mark::RunsLater), lifted) {
                return Ok(Some(self.refuse(Reason::RunsLater, depth)));
            }
            if !is_private && !lifted && self.steers_git()? {
                return Ok(Some(self.refuse(Reason::RunsLater, here)));
            }
            if !is_private && self.would_redirect()? {
                return Ok(Some(self.refuse(Reason::Pinned, here)));
            }
        }
        let is_asked = backing == Backing::Outline || matches!(otherwise.effect, Effect::Ask(_));
        let is_visible = !matches!(otherwise.effect, Effect::Hide) && !is_asked;
        let only_looks = matches!(self.intent, Intent::Lookup | Intent::List);
        if only_looks && !is_asked || !self.is_secret_by_name(backing)? {
            return Ok(None);
        }
        let is_masked = self.policy.setup.secrets == Secrets::Redact && self.intent == Intent::Read;
        let mut refusal = match () {
            () if !is_visible => self.hide(Reason::SecretName, here),
            () if is_masked => return Ok(None),
            () => self.refuse(Reason::SecretName, here),
        };
        refusal.class = Some(Class::Secret);
        Ok(Some(refusal))
    }

    fn is_secret_by_name(&self, backing: Backing) -> io::Result<bool> {
        if self.at.in_programs() || self.at.has(Mark::Unprotected) || !shows_host(backing) {
            return Ok(false);
        }
        let is_secret =
            |name: &_| BUILTIN.secret_names.contains(name) && !BUILTIN.example_names.contains(name);
        if !self.policy.is_named(self.folder(), self.name(), is_secret) {
            return Ok(false);
        }
        let backing = if backing == Backing::Outline { Backing::Host } else { backing };
        Ok(match self.entry(backing)?.filter(|entry| !entry.created).map(|entry| entry.kind) {
            // A virtual environment is often called `.env`.
            None | Some(EntryKind::Folder) => false,
            Some(EntryKind::File) if self.name().as_bytes().ends_with(b".pem") => {
                let head = self.head(backing)?;
                head.len() > SCAN_LIMIT || content::has_private_key(&head)
            }
            Some(_) => true,
        })
    }

    /// Whether the change would pick the hooks or the config of a repository that was there before.
    fn steers_git(&self) -> io::Result<bool> {
        let Some(git) = self.at.git else { return Ok(false) };
        let puts = self.intent.puts();
        let is_folder = || {
            Ok::<_, io::Error>(
                self.entry(Backing::Host)?.is_some_and(|e| e.kind == EntryKind::Folder),
            )
        };
        let steers = match git.part {
            GitPart::Inert => false,
            GitPart::Top => puts.is_some_and(|kind| kind != EntryKind::Folder) || !is_folder()?,
            // A link would put a submodule's hooks under another name.
            GitPart::Nested | GitPart::NestedRefs => puts == Some(EntryKind::Link),
            GitPart::Hooks => self.intent != Intent::Create(EntryKind::Folder),
            GitPart::InHooks => !self.name().as_bytes().ends_with(b".sample"),
            // git saves its config by a rename, whose content is then checked, and tests chmod on it.
            GitPart::Config => {
                !matches!(self.intent, Intent::Replace(EntryKind::File) | Intent::Attributes)
            }
            GitPart::Pointer => true,
        };
        Ok(steers && self.is_old_repository(git)?)
    }

    fn is_old_repository(&self, git: Git) -> io::Result<bool> {
        let top: PathBuf = self.path.iter().take(git.depth + 1).collect();
        let entry = self.facts.entry(&Permit::new(&top, Intent::Lookup, Backing::Host))?;
        Ok(entry.is_some_and(|entry| !entry.created))
    }

    /// Whether this is the config of a repository that was there before.
    pub fn is_old_git_config(&self) -> io::Result<bool> {
        match self.at.git {
            Some(git) if git.part == GitPart::Config && !self.at.has(Mark::Unprotected) => {
                self.is_old_repository(git)
            }
            _ => Ok(false),
        }
    }

    /// Whether the change would make a root's name, or a protected one, lead somewhere else.
    fn would_redirect(&self) -> io::Result<bool> {
        let at = &self.at;
        let is_root = |mark| at.met(mark) == Some(at.depth);
        let writable = [Mark::Project, Mark::SessionWrite, Mark::SavedWrite];
        let is_top = writable.into_iter().any(is_root)
            && !writable.iter().any(|mark| at.met(*mark).is_some_and(|depth| depth < at.depth));
        let is_pinned = at.has(Mark::Pinned) && !at.has(Mark::Unprotected);
        Ok(match (self.intent.puts(), self.intent) {
            (Some(EntryKind::Link), _) => is_pinned || is_top,
            (Some(EntryKind::Folder), _) if is_top && at.has(Mark::File) => true,
            (_, Intent::Delete | Intent::Replace(_)) if is_pinned => {
                self.entry(Backing::Host)?.is_some_and(|entry| entry.kind == EntryKind::Link)
            }
            _ => false,
        })
    }

    /// What the content of a file that was there before means for an access otherwise allowed.
    pub fn guard_content(&self, backing: Backing) -> io::Result<Guarded> {
        let secrets = self.policy.setup.secrets;
        let format = self.settings_format();
        // Changing a host file that shows through private space copies it there, which is a read.
        let copies = backing == Backing::Scratch(Lower::Readable)
            && matches!(self.intent, Intent::Write | Intent::Attributes);
        let matters = match self.intent {
            Intent::Read => true,
            Intent::Write | Intent::Replace(_) | Intent::Delete if backing == Backing::Host => {
                format.is_some() || secrets == Secrets::Redact
            }
            _ => copies,
        };
        let exempt = self.at.has(Mark::Unprotected) || self.at.in_programs() && format.is_none();
        if !matters || exempt || !shows_host(backing) {
            return Ok(Guarded::default());
        }
        if !self
            .entry(backing)?
            .is_some_and(|entry| entry.kind == EntryKind::File && !entry.created)
        {
            return Ok(Guarded::default());
        }

        let head = self.head(backing)?;
        let is_whole = head.len() <= SCAN_LIMIT;
        let withheld = Guarded::secret(None, Some(Reason::SecretContent));
        if let Some(format) = format {
            let keeps_them = matches!(
                self.intent,
                Intent::Read | Intent::Write | Intent::Replace(EntryKind::File)
            );
            return Ok(match settings::strip(format, &head) {
                _ if !is_whole => withheld,
                None => Guarded { class: Some(Class::Public), ..Guarded::default() },
                Some(_) if keeps_them && !copies => {
                    Guarded::secret(Some(Filter::Strip(format)), None)
                }
                Some(_) => withheld,
            });
        }
        if secrets == Secrets::Redact && self.is_secret_by_name(backing)? {
            let refused = (!is_whole).then_some(Reason::SecretName);
            return Ok(Guarded::secret(Some(Filter::RedactAll), refused));
        }
        let class = content::scan(head.get(..SCAN_LIMIT).unwrap_or(&head)).class;
        Ok(match secrets {
            _ if class != Class::Secret => Guarded { class: Some(class), ..Guarded::default() },
            Secrets::Allow => Guarded::secret(None, None),
            Secrets::Redact if self.intent == Intent::Read => {
                Guarded::secret(Some(Filter::Redact), None)
            }
            _ => withheld,
        })
    }

    /// The format of a settings file that is never withheld, but served without credentials.
    fn settings_format(&self) -> Option<Format> {
        let is_git_config = self.at.git.is_some_and(|git| git.part == GitPart::Config);
        let is_npmrc = || self.policy.is_named(self.folder(), self.name(), |name| name == ".npmrc");
        match self.at.node.and_then(|node| node.format) {
            Some(format) => Some(format),
            None if self.at.in_programs() => None,
            None if is_git_config => Some(Format::GitConfig),
            None => is_npmrc().then_some(Format::Npmrc),
        }
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(self.path)
    }

    pub fn head(&self, backing: Backing) -> io::Result<Rc<[u8]>> {
        self.facts.head(&Permit::new(self.path, Intent::Read, backing))
    }
}

fn shows_host(backing: Backing) -> bool {
    !matches!(backing, Backing::Scratch(Lower::Nothing | Lower::Ancestor))
}
