//! Writing, renaming and deleting.

use std::io::{self, Write};
use std::path::Path;

use rustix::fs::{self, Mode, OFlags, RenameFlags};

use super::Files;
use crate::api::judge::intent_for;
use crate::api::target::{Disk, Last, Target};
use crate::disk::Stat;
use crate::engine::{Backing, EntryKind, Intent, MoveKind, Permit};
use crate::session::Changes;
use crate::text::printable;
use crate::{Access, Error, Operation, Request, Result};

impl Files {
    /// Makes `content` the whole of a file, creating it and its folders if need be. A settings
    /// file keeps the credentials that [`read`](Self::read) left out.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        let (tree, content) = (self.control.tree()?, content.as_ref());
        let target = self.control.find(path.as_ref(), Last::Follow)?;
        let failed = |cause| Error::io("write", &target.path, cause);
        let kind = target.existing().ok().map(|stat| stat.kind.into());
        let (leave, opened) = self.allow(&target, intent_for(Access::Write, kind))?;

        let Some(stat) = target.stat().map_err(failed)? else {
            self.make_folders_above(&target.path)?;
            let stat = self.create(&target.path, content).map_err(failed)?;
            self.note(&target.path, |changes, at| changes.made(at, &stat));
            return Ok(());
        };
        if let (Some(filter), Some(opened)) = (leave.filter, opened) {
            let whole = filter.restore(&opened.head, content).ok_or_else(|| {
                Error::invalid(format!(
                    "cannot write {}: it would lose or misdirect its credentials; \
                     read it first, and keep the lines that stand for them",
                    printable(&target.path)
                ))
            })?;
            return tree
                .replace(&target.path, &mut &whole[..], stat.mode)
                .map(drop)
                .map_err(failed);
        }
        let mut file = target.open(tree, OFlags::WRONLY).map_err(failed)?;
        file.set_len(0).and_then(|()| file.write_all(content)).map_err(failed)?;
        self.note(&target.path, |changes, at| changes.edited(at, &stat, true));
        Ok(())
    }

    /// Gives a file, link or folder a new name, in place of a file that has it. A move that would
    /// expose something protected is denied.
    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
        let tree = self.control.tree()?;
        let from = self.control.find(from.as_ref(), Last::Itself)?;
        let to = self.control.find(to.as_ref(), Last::Itself)?;
        let failed = |cause| Error::io("rename", &from.path, cause);
        let rename = || tree.rename(&from.path, tree, &to.path, RenameFlags::empty());
        self.allow(&from, Intent::Lookup)?;
        let moved = from.existing().map_err(failed)?;
        let Some(local) = self.local() else {
            self.allow(&from, Intent::Delete)?;
            self.allow(&to, Intent::Replace(moved.kind.into()))?;
            return rename().map_err(failed);
        };

        let (who, facts) = (&self.control.who, Disk::new(tree, &local.session, &from));
        let judge = local.judge(&facts, who, false);
        let allowed = local
            .session
            .judge_move(&from.path, &to.path, MoveKind::Rename, &facts, judge.actor)
            .map_err(|refused| local.error(who, judge.stop_of(*refused)))?;
        match &allowed.rewrite {
            _ if allowed.is_idle && from.path != to.path => {
                tree.remove(&from.path, false).map_err(failed)
            }
            Some(content) if from.path != to.path => {
                let mode = to.existing().unwrap_or(moved).mode;
                tree.replace(&to.path, &mut &content[..], mode).map_err(failed)?;
                tree.remove(&from.path, false).map_err(failed)
            }
            _ => rename().map_err(failed),
        }
    }

    /// Removes a file, a link or an empty folder.
    pub fn delete(&self, path: impl AsRef<Path>) -> Result<()> {
        self.remove(&self.control.find(path.as_ref(), Last::Itself)?)
    }

    /// Removes `path` with all below it, following no link. If anything there is protected or
    /// denied, nothing is removed.
    pub fn delete_recursive(&self, path: impl AsRef<Path>) -> Result<()> {
        let tree = self.control.tree()?;
        let top = self.control.find(path.as_ref(), Last::Itself)?;
        self.control.assert(&Request::new(&top.path, Operation::DeleteRecursive))?;
        // Each entry is judged again as it goes, since the folder may have changed meanwhile.
        let mut ahead = vec![(top, false)];
        while let Some((target, is_emptied)) = ahead.pop() {
            if is_emptied || !target.existing().is_ok_and(|stat| stat.is_folder()) {
                self.remove(&target)?;
                continue;
            }
            let folder = target.path.clone();
            let names = tree.names(&folder).map_err(|cause| Error::io("list", &folder, cause))?;
            ahead.push((target, true));
            ahead.extend(names.iter().map(|name| (Target::at(tree, folder.join(name)), false)));
        }
        Ok(())
    }

    fn remove(&self, target: &Target) -> Result<()> {
        self.allow(target, Intent::Delete)?;
        let failed = |cause| Error::io("delete", &target.path, cause);
        let stat = target.existing().map_err(failed)?;
        self.control.tree()?.remove(&target.path, stat.is_folder()).map_err(failed)?;
        self.note(&target.path, |changes, at| changes.removed(at, &stat));
        Ok(())
    }

    /// Makes a file where nothing is. As with `std::fs`, the umask narrows its mode.
    fn create(&self, path: &Path, content: &[u8]) -> io::Result<Stat> {
        let (folder, name) = self.control.tree().map_err(io::Error::other)?.parent(path)?;
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = fs::openat(folder, name, flags, Mode::from_raw_mode(0o666))?;
        let mut file = std::fs::File::from(file);
        file.write_all(content)?;
        Stat::of(&file)
    }

    /// All of them are judged before any is made.
    fn make_folders_above(&self, path: &Path) -> Result<()> {
        let tree = self.control.tree()?;
        let above = path.ancestors().skip(1).map(|folder| Target::at(tree, folder.to_owned()));
        let missing: Vec<_> = above.take_while(|it| matches!(it.stat(), Ok(None))).collect();
        for folder in missing.iter().rev() {
            self.allow(folder, Intent::Create(EntryKind::Folder))?;
        }
        for Target { path, .. } in missing.iter().rev() {
            let made = tree.parent(path).and_then(|(above, name)| {
                fs::mkdirat(&above, name, Mode::from_raw_mode(0o777))?;
                Stat::at(above, name)
            });
            match made {
                Ok(stat) => self.note(path, |changes, at| changes.made(at, &stat)),
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(Error::io("create", path, cause)),
            }
        }
        Ok(())
    }

    fn note(&self, path: &Path, note: impl FnOnce(&mut Changes, &Permit)) {
        if let Some(local) = self.local() {
            note(&mut local.session.changes(), &Permit::new(path, Intent::Write, Backing::Host));
        }
    }
}
