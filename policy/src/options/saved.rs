//! `options.toml`, the options that the user has saved. They are not in the permissions file,
//! because programs that embed an older library refuse a key there that they do not know.

use std::path::{Path, PathBuf};

use toml_edit::{Array, DocumentMut, Item, Table, TableLike};

use super::{Arity, Effect, Layer, Spec, Tables};
use crate::dirs::Dirs;
use crate::path::resolve;
use crate::permissions::{Document, Source, Stamp, store};
use crate::{Error, Package, Result};

const AGENTS: &str = "agents";

pub struct SavedOptions {
    dirs: Dirs,
    pub tables: Tables,
    /// Whether the built-in options of coding agents count.
    pub agents: Option<bool>,
}

/// A change of the file, with its comments kept. `package` picks a `[run.for]` table.
pub struct OptionsEdit<'a>(&'a mut Document);

impl SavedOptions {
    pub fn file(dirs: &Dirs) -> PathBuf {
        dirs.config().join("options.toml")
    }

    /// A missing file is empty.
    pub fn load(dirs: &Dirs) -> Result<Self> {
        let file = Self::file(dirs);
        Self::parse(&Source { file: &file, content: &store::read(&file)?, dirs, base: None })
    }

    /// A value that changes whenever the file does. Take it before [`load`](Self::load).
    pub fn stamp(dirs: &Dirs) -> Stamp {
        Stamp::of(&Self::file(dirs))
    }

    /// Changes the file, while no other process does. It is left as it was if anything fails.
    pub fn update<T>(dirs: &Dirs, change: impl FnOnce(&mut OptionsEdit) -> T) -> Result<T> {
        let (lock, file) = (store::Lock::take(dirs)?, Self::file(dirs));
        let source = Source { file: &file, content: &store::read(&file)?, dirs, base: None };
        Self::parse(&source)?;
        let mut document = Document::open(&source)?;
        let outcome = change(&mut OptionsEdit(&mut document));
        if let Some(new) = document.finish() {
            Self::parse(&Source { content: new.as_bytes(), ..source })?;
            lock.replace(&file, new.as_bytes())?;
        }
        Ok(outcome)
    }

    fn parse(source: &Source) -> Result<Self> {
        let mut top = source.table()?;
        let tables = Tables::take(source, &mut top)?;
        let wrong = |at| source.error(at, "`agents` must be true or false, without quotes");
        let agents = top
            .remove(AGENTS)
            .map(|it| it.get_ref().as_bool().ok_or_else(|| wrong(it.span().start)));
        let agents = agents.transpose()?;
        if let Some(key) = top.keys().find(|key| key.get_ref() != "version") {
            let cause = format!("unknown key `{}`; options go under [run]", key.get_ref());
            return Err(source.error(key.span().start, cause));
        }
        Ok(Self { dirs: source.dirs.clone(), tables, agents })
    }

    /// The tables without the grants of paths that are missing, which a saved grant may be.
    ///
    /// A command may swap a saved path for a link, to be given its target in the next run. So a
    /// grant with a link in it is refused.
    pub(super) fn in_force(mut self) -> Result<Tables> {
        let own = self.tables.packages.iter_mut().map(|(_, layer)| layer);
        for Layer(settings) in own.chain([&mut self.tables.every]) {
            let is_grant = |spec: &Spec| spec.is_path && spec.effect == Effect::Opens;
            settings.retain(|(spec, path)| !is_grant(spec) || Path::new(path).exists());
            for (_, path) in settings.iter().filter(|(spec, _)| is_grant(spec)) {
                let now = resolve(path.as_ref())?.path;
                if now != *path {
                    let [file, path, now] = [&Self::file(&self.dirs), Path::new(path), &now]
                        .map(|path| self.dirs.show(path));
                    return Err(Error::invalid(format!(
                        "{file} grants {path}, which leads through a link to {now}; \
                         if you mean that, write it there instead"
                    )));
                }
            }
        }
        if self.agents == Some(true) {
            let (file, content) =
                (Path::new("agents.toml"), include_bytes!("../../data/agents.toml"));
            let built_in = Self::parse(&Source { file, content, dirs: &self.dirs, base: None })?;
            self.tables.packages.splice(..0, built_in.tables.packages);
        }
        Ok(self.tables)
    }
}

impl OptionsEdit<'_> {
    /// Turns the built-in options of coding agents on or off.
    pub fn set_agents(&mut self, are_on: bool) {
        match are_on {
            true => _ = self.0.edit().insert(AGENTS, toml_edit::value(true)),
            false => _ = self.0.edit().remove(AGENTS),
        }
    }

    /// Sets an option as its flag would: a list gains the value. A switch is `true` or `false`.
    pub fn set(&mut self, package: Option<&Package>, key: &str, value: &str) {
        let arity = Spec::named(key).map_or(Arity::One, |spec| spec.arity);
        let Some(table) = table_of(self.0.edit(), package) else { return };
        let mut new: toml_edit::Value = match arity {
            Arity::Switch => (value == "true").into(),
            Arity::One => value.into(),
            Arity::Many => {
                let mut list = list_in(table, key);
                if !list.iter().any(|old| old.as_str() == Some(value)) {
                    list.push(value);
                }
                list.into()
            }
        };
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => drop(table.insert(key, new.into())),
        }
    }

    /// Removes the values of an option that `is_meant` picks, and says whether there were any.
    pub fn remove(
        &mut self,
        package: Option<&Package>,
        key: &str,
        is_meant: impl Fn(&str) -> bool,
    ) -> bool {
        let Some(table) = table_of(self.0.edit(), package) else { return false };
        let mut list = list_in(table, key);
        let before = list.len();
        list.retain(|old| !is_meant(old.as_str().unwrap_or(old.to_string().trim())));
        let removed = list.len() < before;
        if list.is_empty() {
            table.remove(key);
        } else if let Some(old) = table.get_mut(key).filter(|_| removed) {
            *old = list.into();
        }
        removed
    }
}

/// The option's values as a list, though the file may hold one bare.
fn list_in(table: &dyn TableLike, key: &str) -> Array {
    match table.get(key).and_then(Item::as_value) {
        Some(toml_edit::Value::Array(list)) => list.clone(),
        bare => bare.into_iter().map(|value| value.clone().decorated("", "")).collect(),
    }
}

/// The table, which is made if it is missing. It is written only once it holds something.
fn table_of<'a>(
    toml: &'a mut DocumentMut,
    package: Option<&Package>,
) -> Option<&'a mut dyn TableLike> {
    fn below<'a>(table: &'a mut dyn TableLike, key: &str) -> Option<&'a mut dyn TableLike> {
        let mut new = Table::new();
        new.set_implicit(true);
        table.entry(key).or_insert(new.into()).as_table_like_mut()
    }
    let run = below(toml.as_table_mut(), "run")?;
    match package {
        Some(package) => below(below(run, "for")?, &package.label()),
        None => Some(run),
    }
}
