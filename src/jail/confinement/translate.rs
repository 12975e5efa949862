//! Pointing the absolute paths in the command's arguments and variables into the mount.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use fusejail_policy::engine::Setup;
use fusejail_policy::path::resolve;
use fusejail_policy::settings::Format;

use super::reach::Reach;
use crate::launch::sandbox::within;

/// The private folder that stands in for `XDG_RUNTIME_DIR`.
pub fn runtime_folder() -> PathBuf {
    resolve(Path::new("/var/tmp")).map(|found| found.path).unwrap_or_default()
}

pub struct Translator<'a> {
    top: &'a Path,
    setup: &'a Setup,
    reach: &'a Reach,
    /// The project and the granted roots.
    roots: Vec<&'a Path>,
    /// The other places that are of use only through the view.
    others: Vec<&'a Path>,
}

impl<'a> Translator<'a> {
    pub fn new(top: &'a Path, setup: &'a Setup, reach: &'a Reach) -> Self {
        let roots = setup.project.iter().chain(&setup.session.grants).chain(&setup.saved.grants);
        let implicit = setup.toolchains.iter().chain(setup.settings.iter().map(|(root, _)| root));
        let others = implicit.map(|root| &root.path).chain(setup.private.iter().flatten());
        let others = others.map(PathBuf::as_path).chain([setup.dirs.home()]).collect();
        Self { top, setup, reach, roots: roots.map(|root| root.path.as_path()).collect(), others }
    }

    /// A word that is a path, or `NAME=PATH`, as it has to be inside. Any other stays as it is.
    pub fn argument(&self, word: &OsStr) -> OsString {
        let bytes = word.as_bytes();
        let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
        let name = bytes.iter().take_while(is_name).count();
        let (start, rest) =
            bytes.split_at(if bytes.get(name) == Some(&b'=') { name + 1 } else { 0 });
        [OsStr::from_bytes(start), &self.path(OsStr::from_bytes(rest))].into_iter().collect()
    }

    /// The variables that have to change, or to be added.
    pub fn variables(&self, all: &[(OsString, OsString)], cwd: &Path) -> Vec<(OsString, OsString)> {
        let mut changed = Vec::new();
        for (name, value) in all {
            let inside = self.value(name, value);
            if inside != *value {
                changed.push((name.clone(), inside));
            }
        }
        let is_unset =
            |name: &str| !all.iter().any(|(set, value)| set == name && !value.is_empty());
        // git dies on settings that it can see but not read, as it would those of its own prefix.
        let of_git = self.setup.settings.iter().find(|(root, format)| {
            *format == Some(Format::GitConfig) && root.path.ends_with("etc/gitconfig")
        });
        let defaults = [
            ("TMPDIR", resolve(Path::new("/tmp")).ok().map(|found| found.path)),
            // Apple's tools keep this cache in the real temporary folder, whatever TMPDIR says.
            ("xcrun_db", cfg!(target_os = "macos").then(|| "/private/tmp/xcrun_db".into())),
            // Below the home folder, the path of a socket of Nx's would be too long.
            ("NX_SOCKET_DIR", resolve(Path::new("/tmp/nx")).ok().map(|found| found.path)),
            // Without it, pnpm keeps its locks in the real `/tmp`.
            ("XDG_RUNTIME_DIR", Some(runtime_folder())),
            ("GIT_CONFIG_SYSTEM", of_git.map(|(root, _)| root.path.clone())),
        ];
        let defaults = defaults.into_iter().filter(|(name, _)| is_unset(name));
        let always = [("HOME", self.setup.dirs.home().into()), ("PWD", cwd.into())];
        let set = defaults.filter_map(|(name, path)| Some((name, path?))).chain(always);
        changed.extend(set.map(|(name, path)| (name.into(), within(self.top, &path).into())));
        changed
            .extend(self.trusted_by_mise().filter(|(name, _)| name.to_str().is_some_and(is_unset)));
        changed.extend(self.for_java(all));
        changed
    }

    /// A variable's value is taken for a list of paths, or by its name, of options.
    fn value(&self, name: &OsStr, value: &OsStr) -> OsString {
        let has_options =
            [&b"_OPTIONS"[..], b"_OPTS"].iter().any(|it| name.as_bytes().ends_with(it));
        let separators: &[u8] = if has_options { b":= \"'" } else { b":" };
        let is_separator = |byte: &u8| separators.contains(byte);
        let mut inside = OsString::new();
        for item in value.as_bytes().split_inclusive(is_separator) {
            let ended = usize::from(item.last().is_some_and(is_separator));
            let (item, separator) = item.split_at(item.len() - ended);
            inside.push(self.path(OsStr::from_bytes(item)));
            inside.push(OsStr::from_bytes(separator));
        }
        inside
    }

    /// Java heeds neither `HOME` nor `TMPDIR`. It announces `JAVA_TOOL_OPTIONS`, so that is only
    /// added to, and the variables of its build tools are set.
    fn for_java(&self, all: &[(OsString, OsString)]) -> Vec<(OsString, OsString)> {
        let places = [("user.home", self.setup.dirs.home()), ("java.io.tmpdir", Path::new("/tmp"))];
        // Debian's Maven reaches its settings through a link, by which it would miss the stripped ones.
        let maven = Path::new("/etc/maven");
        let is_stripped = self.setup.settings.iter().any(|(root, _)| root.path.starts_with(maven));
        let places = places.into_iter().chain(is_stripped.then_some(("maven.conf", maven)));
        let options = places.filter_map(|(name, path)| {
            let path =
                within(self.top, &resolve(path).ok()?.path).into_os_string().into_string().ok()?;
            (!path.contains([' ', '"', '\''])).then(|| format!("-D{name}={path} "))
        });
        let options = OsString::from(options.collect::<String>());
        let with_options = |name: &str| {
            let own =
                all.iter().find(|(set, _)| set == name).map(|(name, it)| self.value(name, it));
            let own = own.or_else(|| (name != "JAVA_TOOL_OPTIONS").then(OsString::new))?;
            Some((name.into(), [options.as_os_str(), &own].into_iter().collect()))
        };
        ["JAVA_TOOL_OPTIONS", "MAVEN_OPTS", "GRADLE_OPTS"]
            .into_iter()
            .filter_map(with_options)
            .collect()
    }

    /// mise trusts a project by its real path, which is another one inside.
    fn trusted_by_mise(&self) -> Option<(OsString, OsString)> {
        let settings = self.setup.settings.iter().map(|(root, _)| &root.path);
        let lists = settings.filter(|path| path.ends_with("trusted-configs"));
        let links = lists.flat_map(std::fs::read_dir).flatten().flatten();
        let trusted = links.flat_map(|link| link.path().read_link());
        let inside = trusted.filter_map(|path| Some(within(self.top, &self.served_as(&path)?)));
        let paths = std::env::join_paths(inside).ok().filter(|paths| !paths.is_empty())?;
        Some(("MISE_TRUSTED_CONFIG_PATHS".into(), paths))
    }

    fn path(&self, text: &OsStr) -> OsString {
        let served = self.served_as(Path::new(text));
        served.map_or_else(|| text.to_owned(), |path| within(self.top, &path).into())
    }

    /// The name by which the view serves `written`, unless it is no path or can stay as it is.
    fn served_as(&self, written: &Path) -> Option<PathBuf> {
        // Neither the rest of a URL nor a route such as /api/v1 is a path.
        let first: PathBuf = written.iter().take(2).collect();
        let is_path = written.is_absolute() && !written.as_os_str().as_bytes().starts_with(b"//");
        let is_in = |path: &Path, places: &[&Path]| places.iter().any(|it| path.starts_with(it));
        let is_named = |root: &&Path| root.parent().is_some() && written.starts_with(root);
        if !is_path || !self.roots.iter().any(is_named) && !first.exists() {
            return None;
        }
        let real = resolve(written).ok()?.path;
        let is_the_kernels = is_in(written, &["/dev", "/proc"].map(Path::new));
        // The broker knows a socket that the user named by its real path, and a longer may not fit.
        let is_socket = real.metadata().is_ok_and(|it| it.file_type().is_socket());
        if is_the_kernels
            || is_socket
            || self.reach.covers(&real) && !self.roots.iter().any(is_named)
        {
            return None;
        }
        let is_served = |path: &PathBuf| is_in(path, &self.roots) || is_in(path, &self.others);
        [written.to_owned(), real].into_iter().find(is_served)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use fusejail_policy::Access;
    use fusejail_policy::dirs::Dirs;
    use fusejail_policy::root::Root;

    use super::*;

    #[test]
    fn only_what_the_view_must_serve_is_pointed_into_it() {
        let temp = tempfile::tempdir().unwrap();
        let base = temp.path().canonicalize().unwrap();
        // As on macOS, where /var is a link to /private/var.
        fs::create_dir_all(base.join("private/var/T")).unwrap();
        symlink("private/var", base.join("var")).unwrap();
        let mut setup = Setup::new(Dirs::under(&base.join("home")).unwrap());
        setup.project = Some(Root::named(&base.join("app"), Access::Write).unwrap());
        setup.private = Some(vec![base.join("private/var/T")]);
        let reach = Reach { toolchains: vec![base.join("home/node")], ..Reach::default() };
        let translator = Translator::new(Path::new("/view"), &setup, &reach);
        let full = |text: &str| OsString::from(text.replace('@', base.to_str().unwrap()));

        for (word, inside) in [
            ("@/app/new/", "/view@/app/new/"),
            ("--out=@/home/notes", "--out=/view@/home/notes"),
            ("@/var/T/x", "/view@/private/var/T/x"),
        ] {
            assert_eq!(translator.argument(&full(word)), full(inside));
        }
        for word in ["@/home/node/bin/node", "@/application", "/api/v1", "/", "a b=@/app", "app"] {
            assert_eq!(translator.argument(&full(word)), full(word));
        }

        let all = [
            ("PATH", "@/app/bin:@/home/node/bin::/bin"),
            ("REPO", "file://@/app"),
            ("NODE_OPTIONS", "-r @/app/a.js --out=\"@/app/b c\""),
        ];
        let all = all.map(|(name, value)| (name.into(), full(value)));
        let changed = translator.variables(&all, &base.join("app"));
        let value = |name: &str| changed.iter().find(|it| it.0 == name).map(|it| it.1.clone());
        assert_eq!(value("PATH"), Some(full("/view@/app/bin:@/home/node/bin::/bin")));
        assert_eq!(value("REPO"), None);
        let options = full("-r /view@/app/a.js --out=\"/view@/app/b c\"");
        assert_eq!(value("NODE_OPTIONS"), Some(options));
        assert_eq!(value("HOME"), Some(full("/view@/home")));
        assert_eq!(value("PWD"), Some(full("/view@/app")));
        assert!(value("TMPDIR").unwrap().as_bytes().starts_with(b"/view/"));
    }
}
