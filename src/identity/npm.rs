//! npm packages that are installed already.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use fusejail_policy::Package;
use fusejail_policy::manifest::Manifest;
use fusejail_policy::path::resolve;

use super::words::Words;
use super::{Host, Identity, read_script};

const NODE_VALUED: &str = "-e --eval -p --print --run -r --require --import --loader \
    --experimental-loader -C --conditions --env-file --input-type --title";

/// The package in `dir`. One whose manifest cannot be read is named by its path.
pub fn package_in(dir: &Path) -> Option<Identity> {
    match Manifest::read(dir) {
        Ok(manifest) => manifest.map(|it| Identity { package: it.package, dir: Some(it.dir) }),
        Err(_) => {
            let dir = resolve(dir).ok()?.path;
            Some(Identity { package: Package::from_source(&dir), dir: Some(dir) })
        }
    }
}

/// The package of `node FILE`.
pub fn node_script(host: &Host, args: &[OsString]) -> Option<Identity> {
    let mut words = Words::new(args, NODE_VALUED);
    let script = host.resolve(words.operand()?);
    if !words.values(&["-e", "--eval", "-p", "--print", "--run"]).is_empty() {
        return None;
    }
    installed_around(&script).or_else(|| checkout_around(host, &script))
}

/// The package that the program `file` belongs to. A stub is believed only if it `is_installed`.
pub fn binary(host: &Host, file: &Path, is_installed: bool) -> Option<Identity> {
    let mut script = host.resolve(file);
    // What lies in a package is that package's code, whatever it says that it starts.
    let is_installed = is_installed && installed_around(&script).is_none();
    if let Some(target) = is_installed.then(|| stub_target(&script)).flatten() {
        script = host.resolve(target);
    }
    let is_javascript =
        script.extension().is_some_and(|end| end == "js" || end == "mjs" || end == "cjs");
    installed_around(&script).or_else(|| is_javascript.then(|| checkout_around(host, &script))?)
}

/// The `node_modules` folders that code in the current folder sees, nearest first.
pub fn local_folders<'a>(host: &Host<'a>) -> impl Iterator<Item = PathBuf> + 'a {
    host.cwd.ancestors().map(|folder| folder.join("node_modules"))
}

/// Where `npm install --global` puts `bin` and `lib/node_modules`.
pub fn global_prefix(host: &Host) -> Option<PathBuf> {
    let named = ["npm_config_prefix", "NPM_CONFIG_PREFIX"].into_iter().find_map(host.var);
    let of_node = || Some(host.resolve(host.which("node")?).ancestors().nth(2)?.to_owned());
    named.map(|prefix| host.resolve(prefix)).or_else(of_node)
}

/// The outermost package that holds `file`: a package can ship a `node_modules` of its own making.
pub fn installed_around(file: &Path) -> Option<Identity> {
    let is_package = |dir: &&Path| {
        let mut names = dir.iter().rev().map(|name| name.as_encoded_bytes());
        match (names.next(), names.next(), names.next()) {
            (Some([b'.' | b'@', ..]), ..) => false,
            (_, Some(b"node_modules"), _) | (_, Some([b'@', ..]), Some(b"node_modules")) => true,
            _ => false,
        }
    };
    package_in(file.ancestors().filter(is_package).last()?)
}

/// The nearest package that holds `file`, short of the home folder.
pub fn checkout_around(host: &Host, file: &Path) -> Option<Identity> {
    file.ancestors().take_while(|dir| !host.dirs.home().starts_with(dir)).find_map(package_in)
}

/// The file that one of pnpm's shell stubs starts.
pub fn stub_target(stub: &Path) -> Option<PathBuf> {
    let text = read_script(stub)?;
    let noted = text.lines().find_map(|line| line.strip_prefix("# cmd-shim-target="));
    let executed = || Some(text.rsplit_once("\"$basedir/")?.1.split_once("\" \"$@\"")?.0);
    Some(stub.parent()?.join(noted.or_else(executed)?))
}
