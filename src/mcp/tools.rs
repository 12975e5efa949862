//! The four tools, and the bounds on what they return.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use fusejail_policy::content::redact;
use fusejail_policy::text::{printable, shell_word};
use fusejail_policy::{ErrorKind, Files};
use rmcp::model::{Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::browse;

const MAX_FILE_MIB: u64 = 16;
/// The most bytes of a file in one result.
const PAGE: usize = 64 << 10;
const MAX_ENTRIES: usize = 500;
const MAX_MATCHES: usize = 200;
/// A matching line is cut after this many bytes.
const MAX_LINE: usize = 400;

/// The result, and then any notes about it.
type Parts = anyhow::Result<Vec<String>>;

pub fn named(name: &str) -> Option<fn(&Files, Value) -> Parts> {
    match name {
        "cat" => Some(cat),
        "ls" => Some(ls),
        "stat" => Some(stat),
        "search" => Some(search),
        _ => None,
    }
}

pub fn descriptions() -> Vec<Tool> {
    let path = json!({ "type": "string", "description": "An absolute path, or one from ~/" });
    let offset = json!({ "type": "integer", "minimum": 0, "description": "Where to continue" });
    let pattern = json!({ "type": "string", "description": "A regular expression for one line" });
    let paged = json!({ "path": path, "offset": offset });
    let tools = [
        ("cat", "Read a text file, 64 KiB at a time.", paged.clone(), &["path"][..]),
        ("ls", "List a folder. A folder's name ends in /, and a link's in @.", paged, &["path"]),
        ("stat", "Show a path's kind, size, mode and time.", json!({ "path": path }), &["path"]),
        (
            "search",
            "Find matching lines in the text files below a folder, as PATH:NUMBER:LINE.",
            json!({ "pattern": pattern, "path": path }),
            &["pattern", "path"],
        ),
    ];
    let describe = |(name, description, properties, required)| {
        let schema = json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        });
        Tool::new(name, description, rmcp::model::object(schema))
            .annotate(ToolAnnotations::new().read_only(true).open_world(false))
    };
    tools.map(describe).into()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Paged {
    path: PathBuf,
    #[serde(default)]
    offset: usize,
}

fn cat(files: &Files, arguments: Value) -> Parts {
    let Paged { path, offset } = serde_json::from_value(arguments)?;
    let content = reach(files, path, |path| files.read_at_most(&path, MAX_FILE_MIB))?;
    ensure!(!content.contains(&0), "the file is not text");
    // All of it is masked before it is cut, or a page could hold half a secret.
    let masked = redact(&content);
    let text = String::from_utf8_lossy(&masked);
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start + PAGE);
    let mut parts = vec![text[start..end].to_owned()];
    parts.extend((masked != content).then(|| "Secrets are masked with *.".into()));
    parts.extend(more(end, text.len()));
    Ok(parts)
}

fn ls(files: &Files, arguments: Value) -> Parts {
    let Paged { path, offset } = serde_json::from_value(arguments)?;
    let entries = reach(files, path, |path| files.list(path))?;
    let page = entries.iter().skip(offset).take(MAX_ENTRIES);
    let mut parts = vec![page.map(|entry| browse::describe_entry(entry) + "\n").collect()];
    parts.extend(more(offset.saturating_add(MAX_ENTRIES), entries.len()));
    Ok(parts)
}

fn more(next: usize, total: usize) -> Option<String> {
    (next < total).then(|| format!("There is more: continue at offset {next} of {total}."))
}

fn stat(files: &Files, arguments: Value) -> Parts {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        path: PathBuf,
    }
    let Arguments { path } = serde_json::from_value(arguments)?;
    Ok(vec![browse::describe_metadata(&reach(files, path, |path| files.stat(path))?)])
}

fn search(files: &Files, arguments: Value) -> Parts {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        pattern: String,
        path: PathBuf,
    }
    let Arguments { pattern, path } = serde_json::from_value(arguments)?;
    let mut lines = Vec::new();
    let searched = reach(files, path, |path| {
        files.search(&pattern, path, |found| {
            let line = browse::printable_line(found.line.get(..MAX_LINE).unwrap_or(found.line));
            let cut = if found.line.len() > MAX_LINE { "…" } else { "" };
            lines.push(format!("{}:{}:{line}{cut}\n", printable(found.path), found.number));
            if lines.len() > MAX_MATCHES {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })
    })?;
    let mut parts = vec![lines.iter().take(MAX_MATCHES).map(String::as_str).collect()];
    match lines.len() {
        0 => parts = vec!["No line matches.".into()],
        1..=MAX_MATCHES => {}
        _ => parts.push(format!("Only the first {MAX_MATCHES} are shown; narrow the search.")),
    }
    parts.extend(browse::describe_skipped(searched));
    Ok(parts)
}

/// Runs `action`. The error for a hidden path is always the same, since the usual one tells what
/// exists there and where a link leads.
fn reach<T>(
    files: &Files,
    written: PathBuf,
    action: impl FnOnce(PathBuf) -> fusejail_policy::Result<T>,
) -> anyhow::Result<T> {
    let path = browse::expanded(&written)?;
    action(path.clone()).map_err(|error| {
        if files.stat(&path).is_err_and(|error| error.kind() == ErrorKind::Denied) {
            let (shown, word) = (printable(&written), shell_word(&path));
            return anyhow!(
                "{shown} is outside the granted roots, or is protected; \
                 only the user can open a root, with `fusejail grant {word}`"
            );
        }
        error.into()
    })
}
