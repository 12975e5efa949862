//! Where each tool's settings name a registry, and keep the credential for it.

use std::collections::BTreeMap;

use fusejail_policy::hosts::Credential;
use fusejail_policy::settings::git_entries;
use toml::{Table, Value};

use super::settings::Reader;

/// A setting or a variable with one of these in its name says where to download from.
const SOURCE_WORDS: &[&str] = &[
    "registry",
    "index",
    "mirror",
    "find-links",
    "disturl",
    "binary-host",
    "binary-site",
    "goproxy",
];
/// The starts of the variables of the tools that download.
const TOOL_PREFIXES: &[&str] = &[
    "pip-",
    "uv-",
    "yarn-",
    "pnpm-",
    "bun-",
    "corepack-",
    "cargo-",
    "poetry-",
    "pdm-",
    "node-",
    "nvm-",
    "electron-",
    "goproxy",
];

pub fn read(reader: &mut Reader) {
    npm(reader);
    reader.each_file(&["~/.yarnrc.yml"], yarn);
    reader.each_file(&["~/.bunfig.toml", "$XDG_CONFIG_HOME/.bunfig.toml"], bun);
    let in_lines = [
        "/etc/pip.conf",
        "/etc/xdg/pip/pip.conf",
        "~/.pip/pip.conf",
        "~/.config/pip/pip.conf",
        "$XDG_CONFIG_HOME/pip/pip.conf",
        "$PIP_CONFIG_FILE",
        "~/.yarnrc",
        "~/.config/go/env",
        "$XDG_CONFIG_HOME/go/env",
        "$GOENV",
    ];
    reader.each_file(&in_lines, lines);
    reader.each_file(
        &[
            "/etc/uv/uv.toml",
            "~/.config/uv/uv.toml",
            "$XDG_CONFIG_HOME/uv/uv.toml",
            "$UV_CONFIG_FILE",
        ],
        uv,
    );
    cargo(reader);
    reader.each_file(&["~/.m2/settings.xml"], maven);
    reader.each_file(
        &["~/.gitconfig", "~/.config/git/config", "$XDG_CONFIG_HOME/git/config"],
        |reader, text| {
            let entries = git_entries(text.as_bytes()).into_iter().flatten();
            let files = entries
                .filter(|it| it.section() == b"http" && it.name.eq_ignore_ascii_case("sslcainfo"));
            files
                .filter_map(|it| it.value)
                .for_each(|it| reader.trust(&String::from_utf8_lossy(&it)));
        },
    );
    yarn_variables(reader);
    for (name, value) in &reader.sources.variables {
        if TOOL_PREFIXES.iter().any(|start| dashed(name).starts_with(start)) {
            let known = reader.found.registries.len();
            sources(reader, name, value);
            if reader.found.registries[known..].iter().any(|it| it.credential.is_some()) {
                reader.found.login_variables.insert(name.clone());
            }
        }
    }
}

fn dashed(key: &str) -> String {
    key.to_ascii_lowercase().replace('_', "-")
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inner = |quote| Some(text.strip_prefix(quote)?.split_once(quote)?.0);
    inner('"').or(inner('\'')).unwrap_or_else(|| {
        text.split(" #").next().unwrap_or(text).split(" ;").next().unwrap_or(text).trim()
    })
}

/// Adds the URLs in `value`, if `key` is one that says where to download from.
fn sources(reader: &mut Reader, key: &str, value: &str) {
    let key = dashed(key);
    if !SOURCE_WORDS.iter().any(|word| key.contains(word)) || key.contains("publish") {
        return;
    }
    for item in value.split(|c: char| c.is_whitespace() || key == "goproxy" && ",|".contains(c)) {
        // uv takes `NAME=URL`.
        match item.split_once('=').filter(|(name, _)| !name.contains('/')) {
            Some((name, url)) => uv_index(reader, name, url),
            None => reader.add(item, None),
        }
    }
}

fn npm(reader: &mut Reader) {
    let mut values = BTreeMap::new();
    let path = reader.sources.variable("PATH").unwrap_or_default();
    let global: Vec<_> = path
        .split(':')
        .filter_map(|bin| Some(format!("{}/etc/npmrc", bin.strip_suffix("/bin")?)))
        .collect();
    let user = ["NPM_CONFIG_USERCONFIG", "npm_config_userconfig"]
        .into_iter()
        .find_map(|it| reader.sources.variable(it));
    let mut places: Vec<_> = global.iter().rev().map(String::as_str).collect();
    places.extend([
        "/etc/npmrc",
        "$NPM_CONFIG_GLOBALCONFIG",
        "$npm_config_globalconfig",
        "~/.config/pnpm/rc",
    ]);
    places.extend([
        "$XDG_CONFIG_HOME/pnpm/rc",
        "~/.config/pnpm/auth.ini",
        user.unwrap_or("~/.npmrc"),
    ]);
    reader.each_file(&places, |reader, text| {
        let lines =
            text.split(['\n', '\r']).filter(|line| !line.trim_start().starts_with(['#', ';']));
        for (key, value) in lines.filter_map(|line| line.split_once('=')) {
            if matches!(key.trim(), "ca" | "ca[]") {
                reader.found.certificates += &unquoted(value).replace("\\n", "\n");
            }
            values.extend(
                reader
                    .plain(unquoted(key))
                    .map(|key| (key, (unquoted(value).to_owned(), reader.file.clone()))),
            );
        }
    });
    for (name, value) in
        reader.sources.variables.iter().filter(|(name, _)| dashed(name).starts_with("npm-config-"))
    {
        let key = &name["npm_config_".len()..];
        let key = if key.starts_with("//") { key.into() } else { key.to_ascii_lowercase() };
        if ["_authtoken", "_auth", "_password"].iter().any(|end| key.to_lowercase().ends_with(end))
        {
            reader.found.login_variables.insert(name.clone());
        }
        values.insert(key, (value.clone(), None));
    }

    let get = |key: &str| values.get(key).map(|(value, _)| value.as_str());
    for (key, (value, file)) in &values {
        reader.file.clone_from(file);
        if !key.starts_with("//") {
            sources(reader, key, value);
        }
    }
    for (key, (value, file)) in &values {
        reader.file.clone_from(file);
        // A credential with no address is for the default registry.
        let (address, kind) = key.rsplit_once(':').unwrap_or(("", key));
        let credential = match kind.to_ascii_lowercase().as_str() {
            "_authtoken" => reader.bearer(value),
            "_auth" => {
                reader.secret(value).and_then(|login| Credential::new(format!("Basic {login}")))
            }
            "_password" => {
                let user =
                    get(&key.replace("_password", "username")).and_then(|it| reader.plain(it));
                user.zip(reader.secret(value))
                    .and_then(|(user, it)| Credential::of_encoded(&user, &it))
            }
            _ => continue,
        };
        let url = if address.is_empty() {
            get("registry").unwrap_or_default().into()
        } else {
            reader.with_scheme(address)
        };
        reader.add(&url, credential);
    }
    reader.file = None;
    get("cafile").into_iter().for_each(|file| reader.trust(file));
    reader.found.npm_has_own_trust |=
        ["cafile", "ca", "ca[]"].into_iter().any(|key| get(key).is_some());
}

/// Yarn's YAML: mappings only, in which a registry's credential stands beside or below its address.
fn yarn(reader: &mut Reader, text: &str) {
    let (mut above, mut tables) =
        (Vec::<(usize, &str)>::new(), BTreeMap::<Vec<&str>, BTreeMap<&str, &str>>::new());
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let Some((key, value)) = line.split_once(": ").or(line.strip_suffix(':').zip(Some("")))
        else {
            continue;
        };
        let indent = key.len() - key.trim_start().len();
        above.retain(|(depth, _)| *depth < indent);
        let table = tables.entry(above.iter().map(|(_, key)| *key).collect()).or_default();
        table.insert(unquoted(key), unquoted(value));
        above.push((indent, unquoted(key)));
    }
    let mut tables = Vec::from_iter(tables);
    // Those go by the servers that the others name. The last that is added for a URL wins.
    tables.sort_by_key(|(place, _)| place.first() == Some(&"npmRegistries"));
    let mut common = None;
    for (place, table) in tables {
        let url = match place[..] {
            ["npmRegistries", address] if address.starts_with("//") => {
                Some(reader.with_scheme(address))
            }
            ["npmRegistries", url] => Some(url.into()),
            _ => table.get("npmRegistryServer").map(|url| url.to_string()),
        };
        let by_token = table.get("npmAuthToken").and_then(|token| reader.bearer(token));
        let login = table.get("npmAuthIdent").and_then(|login| reader.secret(login));
        let by_login = login.and_then(|login| match login.split_once(':') {
            Some((user, password)) => Some(Credential::basic(user.as_bytes(), password.as_bytes())),
            None => Credential::new(format!("Basic {login}")),
        });
        let own = by_token.or(by_login);
        if place.is_empty() {
            common.clone_from(&own);
        }
        let inherits = matches!(place[..], ["npmScopes", _]);
        reader.add(&url.unwrap_or_default(), own.or(common.clone().filter(|_| inherits)));
        if let Some(file) = table.get("httpsCaFilePath").or(table.get("caFilePath")) {
            reader.trust(file);
            reader.found.yarn_has_own_trust = true;
        }
    }
}

/// Yarn takes each of its settings from a variable too.
fn yarn_variables(reader: &mut Reader) {
    if let Some(url) = reader.sources.variable("YARN_NPM_REGISTRY_SERVER") {
        let token = reader.bearer("${YARN_NPM_AUTH_TOKEN}");
        reader.add(url, token);
    }
}

fn text_at<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value.get(key)?.as_str()
}

fn entries<'a>(
    value: &'a Value,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    value.get(key).and_then(Value::as_table).into_iter().flatten()
}

fn toml_of(text: &str) -> Value {
    text.parse::<Table>().unwrap_or_default().into()
}

fn bun(reader: &mut Reader, text: &str) {
    let top = toml_of(text);
    let Some(install) = top.get("install") else { return };
    for registry in
        install.get("registry").into_iter().chain(entries(install, "scopes").map(|(_, it)| it))
    {
        let field = |key| {
            let text = text_at(registry, key)?;
            Some(
                text.strip_prefix('$')
                    .filter(|it| !it.starts_with('{'))
                    .map_or(text.into(), |name| format!("${{{name}}}")),
            )
        };
        let by_login = field("username")
            .zip(field("password"))
            .and_then(|(user, it)| reader.basic(&user, &it));
        let credential = field("token").and_then(|token| reader.bearer(&token)).or(by_login);
        reader.add(
            &registry.as_str().map(String::from).or(field("url")).unwrap_or_default(),
            credential,
        );
    }
}

/// `key = value`, `key: value` or `key value`, where a value may go on in indented lines.
fn lines(reader: &mut Reader, text: &str) {
    let mut key = "";
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';', '['])) {
        let is_more = line.starts_with([' ', '\t'])
            && line.split_whitespace().next().is_some_and(|it| it.contains("://"));
        let mut value = line;
        if !is_more {
            let line = line.trim();
            let end =
                if line.starts_with('"') { line.find(' ') } else { line.find(['=', ':', ' ']) };
            (key, value) = line.split_at(end.unwrap_or(0));
            value = value.trim_start_matches(['=', ':', ' ', '\t']);
        }
        match key {
            "cert" | "cafile" => {
                reader.trust(unquoted(value));
                reader.found.npm_has_own_trust |= key == "cafile";
            }
            _ => sources(reader, key, unquoted(value)),
        }
    }
}

fn uv(reader: &mut Reader, text: &str) {
    let top = toml_of(text);
    for (key, value) in top.as_table().into_iter().flatten().chain(entries(&top, "pip")) {
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            match text_at(item, "url").filter(|_| key == "index") {
                Some(url) => uv_index(reader, text_at(item, "name").unwrap_or_default(), url),
                None => sources(reader, key, item.as_str().unwrap_or_default()),
            }
        }
    }
}

fn shouted(name: &str) -> String {
    name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn uv_index(reader: &mut Reader, name: &str, url: &str) {
    let [user, password] =
        ["USERNAME", "PASSWORD"].map(|part| format!("${{UV_INDEX_{}_{part}-}}", shouted(name)));
    let is_set = reader.plain(&password).is_some_and(|it| !it.is_empty());
    let credential = is_set.then(|| reader.basic(&user, &password)).flatten();
    reader.add(url, credential);
}

fn cargo(reader: &mut Reader) {
    let home = reader.sources.variable("CARGO_HOME").unwrap_or("~/.cargo");
    let files = ["config", "config.toml", "credentials", "credentials.toml"]
        .map(|name| format!("{home}/{name}"));
    // By the start of each registry's variables.
    let (mut indexes, mut tokens) = (BTreeMap::new(), BTreeMap::new());
    reader.each_file(&files.each_ref().map(String::as_str), |reader, text| {
        let top = toml_of(text);
        for (name, registry) in entries(&top, "registries") {
            let start = format!("CARGO_REGISTRIES_{}", shouted(name));
            indexes.extend(text_at(registry, "index").map(|url| (start.clone(), url.to_owned())));
            tokens.extend(text_at(registry, "token").map(|token| (start, token.to_owned())));
        }
        entries(&top, "source")
            .filter_map(|(_, it)| text_at(it, "registry"))
            .for_each(|url| reader.add(url, None));
        top.get("http")
            .and_then(|http| text_at(http, "cainfo"))
            .into_iter()
            .for_each(|it| reader.trust(it));
    });
    let named =
        reader.sources.variables.iter().filter(|(name, _)| name.starts_with("CARGO_REGISTRIES_"));
    indexes
        .extend(named.filter_map(|(name, url)| {
            Some((name.strip_suffix("_INDEX")?.to_owned(), url.clone()))
        }));
    for (start, url) in indexes {
        let variable = format!("{start}_TOKEN");
        let token = reader.sources.variable(&variable).map(String::from).or(tokens.remove(&start));
        // cargo will not ask a private registry without a token of some kind.
        reader.found.secret_variables.extend(token.is_some().then_some(variable));
        reader.add(&url, token.and_then(Credential::new));
    }
}

/// What stands between each `<name>` and its end.
fn elements<'a>(xml: &'a str, name: &str) -> Vec<&'a str> {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    xml.split(&open).skip(1).filter_map(|rest| Some(rest.split_once(&close)?.0.trim())).collect()
}

fn maven(reader: &mut Reader, text: &str) {
    let mut parts = text.split("<!--");
    let text: String = parts
        .next()
        .into_iter()
        .chain(parts.filter_map(|it| Some(it.split_once("-->")?.1)))
        .collect();
    let field = |xml, name| {
        let entities =
            [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
        Some(
            entities.iter().fold(elements(xml, name).first()?.to_string(), |it, (from, to)| {
                it.replace(from, to)
            }),
        )
    };
    for source in ["mirror", "repository", "pluginRepository"]
        .into_iter()
        .flat_map(|name| elements(&text, name))
    {
        let server =
            elements(&text, "server").into_iter().find(|it| field(it, "id") == field(source, "id"));
        let login = server.and_then(|it| field(it, "username").zip(field(it, "password")));
        let credential = login.and_then(|(user, password)| reader.basic(&user, &password));
        reader.add(&field(source, "url").unwrap_or_default(), credential);
    }
}
