//! The protection of files that were there before and are secret, by their name or their content.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::builtin::BUILTIN;
use super::decide::Case;
use super::tree::Mark;
use super::{Backing, EntryKind, Filter, HostFacts, Intent, Lower, Policy, Reason, Secrets, Setup};
use crate::content::{self, Class, SCAN_LIMIT, dotenv};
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

impl Setup {
    pub(super) fn is_secret_name(&self, name: &OsStr) -> bool {
        BUILTIN.secret_names.contains(name) && !BUILTIN.example_names.contains(name)
            || self.secret_names.iter().any(|pattern| pattern.matches(name))
    }
}

impl Policy {
    /// Whether `--secrets selective` would serve this file of the host.
    pub fn is_dotenv(&self, path: &Path) -> bool {
        self.case(path, Intent::Read, &HostFacts).is_dotenv(Backing::Host).unwrap_or(false)
    }

    pub fn has_dotenv_name(path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        BUILTIN.dotenv_names.contains(name) && !BUILTIN.example_names.contains(name)
    }

    pub(crate) fn may_mask(&self) -> bool {
        self.setup.selective || self.setup.secrets == Secrets::Redact
    }

    /// Whether `path` is in a tree of installed packages.
    pub(crate) fn is_in_packages(&self, path: &Path) -> bool {
        self.locate(path).in_packages
    }
}

impl Case<'_, '_> {
    /// Whether its own name passes `test`, or that of a link which leads to it.
    fn is_called(&self, test: impl Fn(&OsStr) -> bool) -> bool {
        let aliases = self.at.node.map_or(&[][..], |node| &node.aliases);
        aliases.iter().any(|alias| test(alias))
            || self.policy.is_named(self.folder(), self.name(), test)
    }

    pub fn is_secret_by_name(&self, backing: Backing) -> io::Result<bool> {
        let setup = &self.policy.setup;
        if self.at.in_programs() || self.at.has(Mark::Unprotected) || !shows_host(backing) {
            return Ok(false);
        }
        if !self.is_called(|name| setup.is_secret_name(name)) {
            return Ok(false);
        }
        // A certificate is no secret, unless the user says so.
        let is_certain = |name: &OsStr| {
            setup.is_secret_name(name) && !name.as_bytes().to_ascii_lowercase().ends_with(b".pem")
                || setup.secret_names.iter().any(|pattern| pattern.matches(name))
        };
        let backing = if backing == Backing::Outline { Backing::Host } else { backing };
        Ok(match self.entry(backing)?.filter(|entry| !entry.created).map(|entry| entry.kind) {
            // A virtual environment is often called `.env`.
            None | Some(EntryKind::Folder) => false,
            Some(EntryKind::File) if !self.is_called(is_certain) => {
                let head = self.head(backing)?;
                head.len() > SCAN_LIMIT || content::has_private_key(&head)
            }
            Some(_) => true,
        })
    }

    /// Whether this access to a file with a secret name goes through masks.
    pub fn is_masked(&self, backing: Backing) -> io::Result<bool> {
        let setup = &self.policy.setup;
        let is_edit = matches!(self.intent, Intent::Write | Intent::Replace(EntryKind::File));
        Ok(match self.intent {
            Intent::Read if setup.secrets == Secrets::Redact => true,
            Intent::Read => setup.selective && self.is_dotenv(backing)?,
            _ => {
                is_edit && backing == Backing::Host && setup.selective && self.is_dotenv(backing)?
            }
        })
    }

    fn is_dotenv(&self, backing: Backing) -> io::Result<bool> {
        if !self.is_called(|name| BUILTIN.dotenv_names.contains(name))
            || !self.entry(backing)?.is_some_and(|entry| entry.kind == EntryKind::File)
        {
            return Ok(false);
        }
        let head = self.head(backing)?;
        Ok(head.len() <= SCAN_LIMIT && dotenv::is_dotenv(&head))
    }

    /// What the content of a file that was there before means for an access otherwise allowed.
    pub fn guard_content(&self, backing: Backing) -> io::Result<Guarded> {
        if matches!(self.intent, Intent::Lookup | Intent::List | Intent::Create(_)) {
            return Ok(Guarded::default());
        }
        let Setup { secrets, selective, .. } = self.policy.setup;
        let format = self.settings_format();
        // Changing a host file that shows through private space copies it there, which is a read.
        let copies = backing == Backing::Scratch(Lower::Readable)
            && matches!(self.intent, Intent::Write | Intent::Attributes);
        let matters = match self.intent {
            Intent::Read => true,
            Intent::Write | Intent::Replace(_) | Intent::Delete if backing == Backing::Host => {
                format.is_some()
                    || secrets == Secrets::Redact
                    || selective && self.is_secret_by_name(backing)?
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
        if (selective || secrets == Secrets::Redact) && self.is_secret_by_name(backing)? {
            let filter = if selective { Filter::Dotenv } else { Filter::RedactAll };
            return Ok(Guarded::secret(Some(filter), (!is_whole).then_some(Reason::SecretName)));
        }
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
        match self.at.node.and_then(|node| node.format) {
            Some(format) => Some(format),
            None if self.at.in_programs() => None,
            None if self.is_git_config() => Some(Format::GitConfig),
            None if self.is_called(|name| name == ".npmrc") => Some(Format::Npmrc),
            // These are served as they are to whoever allows secrets.
            None if self.policy.setup.secrets == Secrets::Allow => None,
            None => BUILTIN.settings_format(self.path),
        }
    }
}

fn shows_host(backing: Backing) -> bool {
    !matches!(backing, Backing::Scratch(Lower::Nothing | Lower::Ancestor))
}
