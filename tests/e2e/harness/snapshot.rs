//! A copy in memory of a tree, for comparisons.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

/// What is at one path. Times and owners are left out.
#[derive(Clone, PartialEq, Eq)]
pub enum Entry {
    Folder { mode: u32 },
    File { mode: u32, content: Vec<u8> },
    Link(PathBuf),
    Special { mode: u32 },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// By path from the top, which is itself left out.
    pub entries: BTreeMap<PathBuf, Entry>,
}

impl Snapshot {
    /// All below `top`, except the trees in `skipped`.
    pub fn of(top: &Path, skipped: &[&Path]) -> Self {
        let mut entries = BTreeMap::new();
        let mut ahead = vec![top.to_owned()];
        while let Some(folder) = ahead.pop() {
            let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
            for path in paths.filter(|path| !skipped.contains(&path.as_path())) {
                let entry = Entry::at(&path);
                if matches!(entry, Entry::Folder { .. }) {
                    ahead.push(path.clone());
                }
                entries.insert(path.strip_prefix(top).unwrap().to_owned(), entry);
            }
        }
        Self { entries }
    }

    /// Less every entry called `name`, at any depth, and all below it.
    pub fn without(mut self, name: &str) -> Self {
        self.entries.retain(|path, _| !path.iter().any(|step| step == name));
        self
    }

    /// With the content of files whose path ends in `end` left out, for those that always differ.
    pub fn ignoring_content_of(mut self, end: &str) -> Self {
        for (path, entry) in &mut self.entries {
            if let Entry::File { content, .. } = entry
                && path.to_string_lossy().ends_with(end)
            {
                content.clear();
            }
        }
        self
    }

    /// How many regular files it holds.
    pub fn files(&self) -> usize {
        self.entries.values().filter(|entry| matches!(entry, Entry::File { .. })).count()
    }

    /// Fails with a list of the differences, if there is any.
    #[track_caller]
    pub fn assert_same_as(&self, expected: &Self) {
        let paths: BTreeSet<_> = self.entries.keys().chain(expected.entries.keys()).collect();
        let differences: Vec<String> = paths
            .into_iter()
            .map(|path| (path, self.entries.get(path), expected.entries.get(path)))
            .filter(|(_, found, expected)| found != expected)
            .map(|(path, found, expected)| {
                format!("{}\n     found {found:?}\n  expected {expected:?}", path.display())
            })
            .collect();
        let first = &differences[..differences.len().min(20)];
        assert!(first.is_empty(), "{} paths differ:\n{}", differences.len(), first.join("\n"));
    }
}

impl Entry {
    fn at(path: &Path) -> Self {
        let status = path.symlink_metadata().unwrap();
        let mode = status.mode() & 0o7777;
        match status.file_type() {
            kind if kind.is_dir() => Self::Folder { mode },
            kind if kind.is_file() => Self::File { mode, content: fs::read(path).unwrap() },
            kind if kind.is_symlink() => Self::Link(path.read_link().unwrap()),
            _ => Self::Special { mode: status.mode() },
        }
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder { mode } => write!(f, "folder {mode:o}"),
            Self::File { mode, content } => {
                let start = content[..content.len().min(200)].escape_ascii();
                write!(f, "file {mode:o}, {} bytes: {start}", content.len())
            }
            Self::Link(target) => write!(f, "link to {}", target.display()),
            Self::Special { mode } => write!(f, "special file {mode:o}"),
        }
    }
}
