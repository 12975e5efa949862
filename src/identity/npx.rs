//! Commands that fetch an npm package and run it: `npm create`, `npx` and their kin.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use fusejail_policy::Package;
use fusejail_policy::manifest::is_registry_range;

use super::words::Words;
use super::{Host, Identity, by_url, npm, read_text, yeoman};

const VALUED: &str = "-p --package -c --call -w --workspace -C --prefix --dir --cwd --filter \
    --registry --cache --userconfig --globalconfig --loglevel --reporter --scope --tag --before \
    --script-shell --shell --node-options --omit --include --proxy --https-proxy --allow-build \
    --min-release-age --allow-git --cafile --noproxy --otp --fetch-retries --fetch-timeout \
    --maxsockets --install-strategy --logs-dir --logs-max --os --cpu --libc --location -F";

/// What pnpm, Yarn or bun do themselves, and do not take for the name of a script or a program.
const OWN_COMMANDS: &str = "a add approve-builds audit autoclean bin build c cache cat-file \
    cat-index check clean config constraints dedupe deploy doctor env explain fetch find-hash \
    global help i ignored-builds import info init install install-test it licenses link list ll \
    ln login logout ls m multi node npm outdated owner pack patch patch-commit patch-remove plugin \
    pm policies prune publish rb rebuild recursive remove repl restart rm root run search \
    self-update server set setup stage start stop store t tag team test un uninstall unlink unplug \
    up update upgrade upgrade-interactive version versions view whoami why workspace workspaces";

/// The most installations that are looked at in npx's cache.
const MAX_CACHED: usize = 256;

/// Other names of the package managers.
pub const ALIASES: [(&str, &str); 2] = [("pn", "pnpm"), ("yarnpkg", "yarn")];

pub fn real_name(tool: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == tool).map_or(tool, |(_, real)| real)
}

/// npm takes any start of a subcommand that no other has.
fn in_full(verb: &str) -> &str {
    let known = [("cr", "create"), ("ini", "init"), ("inn", "innit"), ("exe", "exec")];
    let mut fitting =
        known.iter().filter(|(start, full)| verb.starts_with(start) && full.starts_with(verb));
    fitting.next().map_or(verb, |(_, full)| full)
}

/// The package that `tool` is told to run, if it is a package manager.
pub fn identify(host: &Host, tool: &str, args: &[OsString]) -> Option<Identity> {
    let (tool, mut words) = (real_name(tool), Words::new(args, VALUED));
    let verb = match tool {
        "npx" | "bunx" => "x",
        "pnpx" | "pnx" => "dlx",
        "npm" => in_full(words.operand()?),
        "pnpm" | "yarn" | "bun" => words.operand()?,
        _ => return None,
    };
    let prefers_installed = match (tool, verb) {
        ("npm", "create" | "init" | "innit" | "exec") | ("npm" | "npx" | "bun" | "bunx", "x") => {
            true
        }
        (_, "create" | "dlx") => false,
        ("pnpm" | "yarn", "exec") => return local_binary(host, words.operand()?),
        ("yarn" | "bun", "run") => return unless_script(host, words.operand()?),
        ("pnpm" | "yarn" | "bun", name) if !OWN_COMMANDS.split(' ').any(|own| own == name) => {
            return unless_script(host, name);
        }
        _ => return None,
    };
    let operand = words.operand();
    if matches!(verb, "create" | "init" | "innit") {
        let spec = initializer(operand?, tool);
        let installed = prefers_installed.then(|| binary(host, &spec)).flatten();
        return installed.or_else(|| Some(package(host, &spec, prefers_installed)));
    }

    let rest = words.rest();
    // npm reads options after the operands too.
    while tool == "npm" && words.operand().is_some() {}
    let mut specs = words.values(&["-p", "--package"]);
    let mut packages: Vec<Identity> = Vec::new();
    if specs.is_empty() {
        packages.extend(prefers_installed.then(|| binary(host, operand?)).flatten());
        specs.extend(operand.filter(|_| packages.is_empty()));
    }
    packages.extend(specs.iter().map(|spec| package(host, spec, prefers_installed)));
    let named = |name: &str| packages.iter().find(|it| it.package.name() == name).cloned();
    let program = operand.map(|operand| split(operand).0);
    let main = program.and_then(named).or_else(|| packages.first().cloned())?;
    if main.package.name() != "yo" {
        return Some(main);
    }
    let generator = yeoman::identify(host, main.dir.as_deref(), rest);
    Some(generator.map_or(main, |found| named(found.package.name()).unwrap_or(found)))
}

/// `package` with the version that npx has put into `npx_cache`, an `_npx` folder.
///
/// The command can write there, so this may narrow a grant that is being saved, or label a summary.
/// It must never select the grants of a run.
pub fn installed_version(package: &Package, npx_cache: &Path) -> Option<Package> {
    let installations = fs::read_dir(npx_cache).ok()?.flatten().take(MAX_CACHED);
    let mut found = installations
        .filter_map(|entry| {
            npm::package_in(&entry.path().join("node_modules").join(package.name()))
        })
        .map(|identity| identity.package)
        .filter(|found| found.name() == package.name() && found.version().is_some());
    let first = found.next()?;
    found.all(|other| other.series() == first.series()).then_some(first)
}

/// `name@range` as its two parts.
fn split(spec: &str) -> (&str, Option<&str>) {
    match spec.match_indices('@').find(|(at, _)| *at > 0) {
        Some((at, _)) => (&spec[..at], Some(&spec[at + 1..])),
        None => (spec, None),
    }
}

fn is_registry_name(name: &str) -> bool {
    let parts = name.strip_prefix('@').and_then(|scoped| scoped.split_once('/'));
    parts.map_or(is_registry_range(name), |(a, b)| is_registry_range(a) && is_registry_range(b))
}

/// The package behind `create SPEC`. Only pnpm leaves a name that has the prefix alone.
fn initializer(spec: &str, tool: &str) -> String {
    let (name, _) = split(spec);
    let range = &spec[name.len()..];
    let prefixed = |name: &str| match tool == "pnpm" && name.starts_with("create-") {
        true => name.to_owned(),
        false => format!("create-{name}"),
    };
    match name.split_once('/') {
        None if name.starts_with('@') => format!("{name}/create{range}"),
        // npm prefixes the name of a repository too.
        _ if !is_registry_name(name) => match spec.split('#').next().and_then(|it| it.rfind('/')) {
            Some(at) if tool == "npm" && !spec.starts_with(['.', '/', '~']) => {
                format!("{}/{}", &spec[..at], prefixed(&spec[at + 1..]))
            }
            _ => spec.to_owned(),
        },
        None => format!("{}{range}", prefixed(name)),
        Some((scope, name)) => format!("{scope}/{}{range}", prefixed(name)),
    }
}

/// What npx runs for `name` before it thinks of the registry, starting with the project's own `bin`.
fn binary(host: &Host, name: &str) -> Option<Identity> {
    if name.contains(['/', '@']) || name.starts_with('.') {
        return None;
    }
    let project = host.cwd.ancestors().find(|dir| dir.join("package.json").exists());
    let global = || npm::binary(host, &npm::global_prefix(host)?.join("bin").join(name), true);
    match project.filter(|project| has_binary(project, name)) {
        Some(project) => npm::package_in(project),
        None => local_binary(host, name).or_else(global),
    }
}

fn has_binary(project: &Path, name: &str) -> bool {
    let text = read_text(&project.join("package.json")).unwrap_or_default();
    let Ok(json) = serde_json::from_str::<serde_json::Value>(text.trim_start_matches('\u{feff}'))
    else {
        // npm may make more of it than was made here.
        return true;
    };
    let is_named = |path: &str| path.rsplit(['/', '\\', ':']).next() == Some(name);
    match &json["bin"] {
        serde_json::Value::Object(bins) => bins.keys().any(|bin| is_named(bin)),
        serde_json::Value::Array(bins) => bins.iter().filter_map(|b| b.as_str()).any(is_named),
        serde_json::Value::String(_) => json["name"].as_str().is_some_and(is_named),
        _ => false,
    }
}

/// The installed program called `name`, unless the project has a script of that name.
fn unless_script(host: &Host, name: &str) -> Option<Identity> {
    let text = host.cwd.ancestors().find_map(|dir| read_text(&dir.join("package.json")))?;
    let json: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    (json["scripts"].get(name).is_none() && !name.contains('/'))
        .then(|| local_binary(host, name))?
}

fn local_binary(host: &Host, name: &str) -> Option<Identity> {
    let mut files = npm::local_folders(host).map(|folder| folder.join(".bin").join(name));
    let file = files.find(|file| file.exists())?;
    npm::binary(host, &file, true).or_else(|| Some(host.by_path(file).into()))
}

/// The package that a spec, such as `x@9` or `github:user/x`, stands for.
fn package(host: &Host, spec: &str, prefers_installed: bool) -> Identity {
    let (name, range) = split(spec);
    let wanted = match (spec.parse::<Package>(), range) {
        _ if !is_registry_name(name) => return source(host, spec),
        (_, Some(range)) if !is_registry_range(range) => return source(host, range),
        (Ok(wanted), _) => wanted,
        (Err(_), _) => return Package::from_source(spec).into(),
    };
    // A tag is looked up in the registry, whatever is installed.
    let is_tag = range.is_some_and(|range| range.starts_with(char::is_alphabetic));
    let fits = |local: &Identity| match (wanted.version(), local.package.version()) {
        (Some(wanted), Some(has)) => format!("{has}.").starts_with(&format!("{wanted}.")),
        _ => range.is_none() || (!is_tag && local.package.name() != name),
    };
    let local = || npm::local_folders(host).find_map(|folder| npm::package_in(&folder.join(name)));
    prefers_installed.then(local).flatten().filter(fits).unwrap_or_else(|| wanted.into())
}

/// A package from anywhere but the registry, or under an alias.
fn source(host: &Host, spec: &str) -> Identity {
    let is_shorthand = spec.contains('/') && !spec.starts_with(['.', '/', '~']);
    if let Some(real) = spec.strip_prefix("npm:") {
        let (name, range) = split(real);
        Package::from_source(format!("npm:{name}")).at(range).into()
    } else if spec.contains(':') && !spec.starts_with("file:") {
        by_url(spec).into()
    } else if is_shorthand && !spec.contains(':') && !host.resolve(spec).exists() {
        by_url(&format!("github:{spec}")).into()
    } else {
        let path = host.resolve(spec.strip_prefix("file:").unwrap_or(spec));
        let found = npm::package_in(&path);
        let version = found.as_ref().and_then(|found| found.package.version());
        Identity { package: host.by_path(&path).at(version), dir: found.and_then(|it| it.dir) }
    }
}
