//! Which setting of an option counts: a flag's, then a policy file's, then a saved one.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::{Arity, Effect, Network, RunOptions, SavedOptions, Spec};
use crate::dirs::Dirs;
use crate::path::resolve;
use crate::{Error, Package, Result};

/// The settings from one table of a file, or from the command line.
#[derive(Clone, Debug, Default)]
pub struct Layer(pub Vec<(&'static Spec, OsString)>);

/// The `[run]` table of a file, and its `[run.for."NAME"]` tables.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    pub every: Layer,
    pub packages: Vec<(Package, Layer)>,
}

/// What a run starts.
pub struct Program<'a> {
    pub package: &'a Package,
    /// Where its code is, resolved, as far as it is there before the run.
    pub code: &'a [PathBuf],
    /// What the command can write, apart from what the options grant.
    pub writable: &'a [PathBuf],
}

/// All that sets options for one run.
pub struct Sources<'a> {
    pub dirs: &'a Dirs,
    pub flags: &'a Layer,
    pub policy_file: Option<&'a Tables>,
    pub program: Option<Program<'a>>,
}

impl Layer {
    /// The values that it gives the option `key`.
    pub fn values(&self, key: &str) -> impl Iterator<Item = &OsStr> {
        self.0.iter().filter(move |(spec, _)| spec.key() == key).map(|(_, value)| &**value)
    }

    /// The same with each path made absolute, from `base`.
    pub fn anchored(&self, dirs: &Dirs, base: &Path) -> Self {
        let anchor = |(spec, value): &(&'static Spec, OsString)| match spec.is_path {
            true => (*spec, dirs.expand(value.as_ref(), base).into()),
            false => (*spec, value.clone()),
        };
        Self(self.0.iter().map(anchor).collect())
    }

    /// What is left of it for a program that may have forged its name.
    fn narrowing(&self, below: &[Layer]) -> Self {
        let narrows = |(spec, value): &&(&Spec, OsString)| match (spec.effect, spec.arity) {
            (Effect::Ranked(default), _) => {
                let key = spec.key();
                let current = below.iter().flat_map(|layer| layer.values(&key)).last();
                let rank = |value: &OsStr| spec.choices.iter().position(|name| value == *name);
                rank(value) >= rank(current.unwrap_or(default.as_ref()))
            }
            (effect, Arity::Switch) => (effect == Effect::Narrows) == (value == "true"),
            (effect, _) => matches!(effect, Effect::Narrows | Effect::ClosesHost),
        };
        Self(self.0.iter().filter(narrows).cloned().collect())
    }

    /// The same with `no-network` spelt as the `network` that it stands for.
    pub fn without_aliases(&self) -> Self {
        let mut plain = self.clone();
        if self.values("no-network").any(|value| value == "true") {
            plain.0.extend(Spec::named("network").map(|spec| (spec, "off".into())));
        }
        plain.0.retain(|(spec, _)| spec.field != "no_network");
        plain
    }

    fn apply(&self, options: &mut RunOptions) -> Result<()> {
        for (spec, value) in &self.0 {
            let invalid = |cause| Error::invalid(format!("--{}: {cause}", spec.key()));
            (spec.set)(options, value).map_err(invalid)?;
        }
        let names_host = self
            .0
            .iter()
            .find(|(spec, _)| matches!(spec.effect, Effect::OpensHost | Effect::ClosesHost));
        if let (Some((spec, _)), Network::Open) = (names_host, options.network) {
            if self.values("network").next().is_some() {
                let key = spec.key();
                return Err(Error::invalid(format!(
                    "--{key} needs the guarded network, and --network open is given with it; \
                     leave out one of them"
                )));
            }
            options.network = Network::Guarded;
        }
        Ok(())
    }
}

impl Tables {
    /// The tables for `package`: those for all its versions, and then the one for its series.
    fn of(&self, package: &Package) -> impl Iterator<Item = &Layer> {
        let mut own: Vec<_> =
            self.packages.iter().filter(|(name, _)| name.includes(package)).collect();
        own.sort_by_key(|(name, _)| name.version().is_some());
        own.into_iter().map(|(_, layer)| layer)
    }
}

impl Sources<'_> {
    /// The options in force, and what the user should be told about them.
    pub fn resolve(&self) -> Result<(RunOptions, Option<String>)> {
        let mut files = Vec::from_iter(self.policy_file);
        let unsaved = self.apply(&files)?;
        if unsaved.0.no_saved_options {
            return Ok(unsaved);
        }
        let saved = SavedOptions::load(self.dirs)?.in_force()?;
        files.insert(0, &saved);
        self.apply(&files)
    }

    fn apply(&self, files: &[&Tables]) -> Result<(RunOptions, Option<String>)> {
        let (options, _) = self.stack(files, true)?;
        let Some(program) = &self.program else { return Ok((options, None)) };
        let granted: Vec<_> = options.write.iter().filter_map(|path| resolve(path).ok()).collect();
        let roots = program.writable.iter().chain(granted.iter().map(|root| &root.path));
        let is_writable = |code: &&PathBuf| roots.clone().any(|root| code.starts_with(root));
        let Some(code) = program.code.iter().find(is_writable) else { return Ok((options, None)) };

        let (options, is_less) = self.stack(files, false)?;
        let note = format!(
            "what [run.for] opens up for {} does not apply, as {} lies in a writable root; \
             install it outside, or pass those options as flags",
            program.package.name(),
            self.dirs.show(code)
        );
        Ok((options, is_less.then_some(note)))
    }

    /// Also says whether a setting was left out because the package's name is not trusted.
    fn stack(&self, files: &[&Tables], trusts_name: bool) -> Result<(RunOptions, bool)> {
        let (mut layers, mut is_less) = (Vec::new(), false);
        for tables in files {
            layers.push(tables.every.without_aliases());
            for own in self.program.iter().flat_map(|program| tables.of(program.package)) {
                let own = own.without_aliases();
                let kept = if trusts_name { own.clone() } else { own.narrowing(&layers) };
                is_less |= kept.0.len() < own.0.len();
                layers.push(kept);
            }
        }
        layers.push(self.flags.without_aliases());
        let mut options = RunOptions::default();
        layers.iter().try_for_each(|layer| layer.apply(&mut options))?;
        Ok((options, is_less))
    }
}
