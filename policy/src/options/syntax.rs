//! From a file's `[run]` table to its settings, or to an error with the line and the cause.

use std::ffi::OsString;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Arity, Layer, RunOptions, Spec, Tables};
use crate::permissions::Source;
use crate::{Package, Result};

/// The options of `run` that no file may set.
const FLAGS_ONLY: [&str; 5] = ["audit", "as", "unprotect", "project", "policy"];

type Item<'t> = Spanned<DeValue<'t>>;

impl Tables {
    /// Takes the `run` table out of a file's top table.
    pub(crate) fn take(source: &Source, top: &mut DeTable) -> Result<Self> {
        let Some(run) = top.remove("run") else { return Ok(Self::default()) };
        let mut run = table(source, &run, "[run]")?.clone();
        let mut packages = Vec::new();
        if let Some(all) = run.remove("for") {
            let form = "[run.for.\"NAME\"]";
            for (name, own) in table(source, &all, form)? {
                let package = Package::for_rule(name.get_ref())
                    .map_err(|error| source.error(name.span().start, error))?;
                packages.push((package, layer(source, table(source, own, form)?)?));
            }
        }
        Ok(Self { every: layer(source, &run)?, packages })
    }
}

fn table<'a, 't>(source: &Source, item: &'a Item<'t>, form: &str) -> Result<&'a DeTable<'t>> {
    let wrong = || source.error(item.span().start, format!("this must be a table, as in {form}"));
    item.get_ref().as_table().ok_or_else(wrong)
}

fn layer(source: &Source, table: &DeTable) -> Result<Layer> {
    let mut settings = Vec::new();
    for (key, item) in table {
        let spec = Spec::named(key.get_ref())
            .ok_or_else(|| source.error(key.span().start, unknown(key.get_ref(), item)))?;
        let values = match (spec.arity, item.get_ref()) {
            (Arity::Many, DeValue::Array(list)) => list.iter().collect(),
            _ => vec![item],
        };
        for item in values {
            settings.push((spec, value(source, spec, item)?));
        }
    }
    Ok(Layer(settings))
}

fn value(source: &Source, spec: &Spec, item: &Item) -> Result<OsString> {
    let wrong = |cause: &str| source.error(item.span().start, format!("`{}`: {cause}", spec.key()));
    let value: OsString = match (spec.arity, item.get_ref()) {
        (Arity::Switch, DeValue::Boolean(is_on)) => is_on.to_string().into(),
        (Arity::Switch, _) => return Err(wrong("it must be true or false, without quotes")),
        (_, DeValue::String(text)) if spec.is_path => {
            source.path(&Spanned::new(item.span(), text.to_string()))?.into()
        }
        (_, DeValue::String(text)) => text.as_ref().into(),
        (_, DeValue::Integer(number)) if !spec.is_path => number.to_string().into(),
        (Arity::One, _) => return Err(wrong("it must be one value, in quotes")),
        (Arity::Many, _) => return Err(wrong("it must be a list of values in quotes")),
    };
    spec.check(&value).map_err(|cause| wrong(&cause))?;
    Ok(value)
}

fn unknown(key: &str, item: &Item) -> String {
    let meant = key.trim_start_matches('-').replace('_', "-").to_lowercase();
    if FLAGS_ONLY.contains(&key) {
        format!("`{key}` cannot be set in a file; pass --{key}")
    } else if Spec::named(&meant).is_some() {
        format!("unknown option `{key}`; write it as `{meant}`")
    } else if item.get_ref().as_table().is_some() {
        format!("unknown table `{key}`; one for a package is written [run.for.\"NAME\"]")
    } else {
        let keys: Vec<_> = RunOptions::SPECS.iter().map(Spec::key).collect();
        format!("unknown option `{key}`; there are: {}", keys.join(", "))
    }
}
