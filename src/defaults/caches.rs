//! The content folders of the user's package caches, which `--read-caches` shows.

use std::path::{Path, PathBuf};

use fusejail_policy::root::Root;

use super::finder::Finder;

/// Where a tool may keep its cache, and the parts of that which hold packages and their indexes.
/// A `*` ends the fixed part of a name. Clones are left out: their settings can hold a login.
type Cache = (&'static [&'static str], &'static [&'static str]);

const NPM: &[&str] = &["_cacache/content-v*", "_cacache/index-v*"];
const PNPM: &[&str] = &["v*/files", "v*/index", "v*/index.db"];

#[rustfmt::skip]
const CACHES: &[Cache] = &[
    (&["~/.npm"], NPM),
    (&["~/.local/share/pnpm/store", "$XDG_DATA_HOME/pnpm/store", "$PNPM_HOME/store", "~/Library/pnpm/store"], PNPM),
    (&["%/pnpm"], &["metadata*", "v*/metadata*"]),
    (&["%/yarn", "~/Library/Caches/Yarn", "$YARN_CACHE_FOLDER"], &["v*"]),
    (&["~/.yarn/berry", "$XDG_DATA_HOME/yarn/berry", "$YARN_GLOBAL_FOLDER"], &["cache", "metadata"]),
    (&["~/.bun/install/cache", "$BUN_INSTALL/install/cache", "$XDG_CACHE_HOME/.bun/install/cache", "$BUN_INSTALL_CACHE_DIR"], &[""]),
    (&["%/pip", "$PIP_CACHE_DIR"], &["http*", "wheels"]),
    (&["%/uv", "$UV_CACHE_DIR"], &["archive-v*", "wheels-v*", "sdists-v*", "simple-v*"]),
    (&["~/.cargo", "$CARGO_HOME"], &["registry/cache", "registry/index"]),
    (&["~/go/pkg/mod", "$GOPATH/pkg/mod", "$GOMODCACHE"], &["cache/download"]),
    (&["~/.m2"], &["repository"]),
];
/// What `%` stands for.
const CACHE_HOMES: [&str; 3] = ["~/.cache", "$XDG_CACHE_HOME", "~/Library/Caches"];

/// Those that exist. Nothing in the project has a say in where they are.
pub fn discover(mut finder: Finder) -> Vec<Root> {
    let mut places = Vec::new();
    for (folders, parts) in CACHES {
        let written = folders.iter().flat_map(|it| CACHE_HOMES.map(|home| it.replace('%', home)));
        places.extend(written.filter_map(|it| Some((finder.expand(&it)?, *parts))));
    }
    for (key, parts) in [("cache", NPM), ("store-dir", PNPM)] {
        places.extend(finder.npm_setting(key).map(|folder| (folder, parts)));
    }
    places.sort();
    places.dedup();

    let mut roots = Vec::new();
    for (folder, parts) in places {
        for part in parts.iter().flat_map(|part| matching(&folder, part)) {
            let found = finder.trusted(&part).filter(|it| !finder.in_project(&it.path));
            roots.extend(found.into_iter().flat_map(|found| finder.roots(found)));
        }
    }
    roots
}

fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split_terminator('/').fold(vec![folder.to_owned()], |folders, name| {
        let Some(start) = name.strip_suffix('*') else {
            return folders.iter().map(|folder| folder.join(name)).collect();
        };
        let entries = folders.iter().filter_map(|it| it.read_dir().ok()).flatten().flatten();
        let fits =
            entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(start.as_bytes()));
        fits.map(|entry| entry.path()).collect()
    })
}
