//! The values that cross between JavaScript and the policy.

use std::path::Path;

use fusejail_policy::{Access, Error, ErrorKind, Operation, Package, Remember, Request, Scope};
use napi_derive::napi;
use serde::de::DeserializeOwned;
use serde_json::json;

#[napi(object)]
pub struct Allowed {
    pub path: String,
    pub rule: String,
    pub filtered: bool,
}

impl From<fusejail_policy::Allowed> for Allowed {
    fn from(allowed: fusejail_policy::Allowed) -> Self {
        let (path, rule) = (text(allowed.path()), allowed.rule().into());
        Self { path, rule, filtered: allowed.is_filtered() }
    }
}

/// A scope, with what is known about it in a list of grants or in a question.
#[napi(object)]
pub struct Listed {
    pub path: String,
    pub operation: String,
    pub generator: Option<String>,
    pub reason: Option<String>,
}

impl From<&Scope> for Listed {
    fn from(scope: &Scope) -> Self {
        let operation = if scope.access == Access::Read { "read" } else { "write" }.into();
        Self { path: text(&scope.path), operation, generator: None, reason: None }
    }
}

/// A path as `node:fs` would give it.
pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

pub fn request(path: String, operation: String) -> napi::Result<Request> {
    Ok(Request::new(path, word("operation", operation)?))
}

/// The scope that covers `operation` at and below `path`.
pub fn scope(path: String, operation: String) -> napi::Result<Scope> {
    Ok(match word("operation", operation)? {
        Operation::Read => Scope::read(path),
        _ => Scope::write(path),
    })
}

pub fn package(name: &str) -> napi::Result<Package> {
    name.parse().map_err(thrown)
}

/// One of the words of an enumeration, given for the argument or option `name`.
pub fn word<T: DeserializeOwned>(name: &str, value: String) -> napi::Result<T> {
    serde_json::from_value(value.into())
        .map_err(|error| napi::Error::new(napi::Status::InvalidArg, format!("{name}: {error}")))
}

pub fn remember(value: &str) -> napi::Result<Remember> {
    match value {
        "session" => Ok(Remember::Session),
        "saved" => Ok(Remember::Saved),
        _ => Err(napi::Error::new(napi::Status::InvalidArg, "remember: use `session` or `saved`")),
    }
}

/// An error whose message is JSON, from which `src/errors.ts` makes the one that is thrown.
pub fn thrown(error: Error) -> napi::Error {
    let fields = json!({
        "denied": error.kind() == ErrorKind::Denied,
        "message": error.to_string(),
        "path": error.path().map(text),
        "operation": error.operation(),
        "rule": error.rule(),
        "generator": error.generator().map(Package::to_string),
    });
    napi::Error::from_reason(fields.to_string())
}
