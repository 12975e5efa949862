//! The folders of `src/` depend one way, and only the command line knows the commands.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The first name of each path that starts at `crate::` in the files at `path`.
fn imports(path: &Path) -> BTreeSet<String> {
    if let Ok(entries) = fs::read_dir(path) {
        return entries.flat_map(|entry| imports(&entry.unwrap().path())).collect();
    }
    let source = fs::read_to_string(path).unwrap_or_default();
    let first = |path: &str| -> String {
        path.trim().chars().take_while(|it| it.is_alphanumeric() || *it == '_').collect()
    };
    let names = source.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split(';').next().unwrap().split(',').map(first).collect(),
        None => vec![first(rest)],
    });
    names.collect()
}

#[test]
fn no_two_folders_import_each_other() {
    let mut left = BTreeMap::<String, BTreeSet<String>>::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let others = imports(&path).into_iter().filter(|other| other != name);
        left.entry(name.into()).or_default().extend(others);
    }
    let users = left.iter().filter(|(_, used)| used.contains("commands")).map(|(name, _)| name);
    assert_eq!(users.collect::<Vec<_>>(), ["cli"]);

    while let Some(leaf) = left.keys().find(|it| !left[*it].iter().any(|to| left.contains_key(to)))
    {
        left.remove(&leaf.clone());
    }
    assert!(left.is_empty(), "there is a cycle among {left:#?}");
}
