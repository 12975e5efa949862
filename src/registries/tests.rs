use std::fs;

use fusejail_policy::dirs::Dirs;

use super::*;

/// The settings of a user who has these files and variables, and whose project is `~/app`.
fn settings(files: &[(&str, &str)], variables: &[(&str, &str)]) -> Settings {
    let top = tempfile::tempdir().unwrap();
    let dirs = Dirs::under(&top.path().canonicalize().unwrap()).unwrap();
    for (name, text) in files {
        let file = dirs.home().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    let writable = &[dirs.home().join("app")];
    Settings::read(&Sources { dirs: &dirs, variables: variables.collect(), writable })
}

/// Each registry that the test named, with its scope and its credential.
fn found(settings: &Settings) -> Vec<String> {
    let own = settings.registries.iter().filter(|it| it.at.to_string().contains(".test"));
    own.map(|it| {
        format!("{}{} {}", it.at, it.scope, it.credential.as_ref().map_or("-", |it| it.header()))
    })
    .collect()
}

#[test]
fn each_tools_settings_give_a_registry_and_its_credential() {
    for (file, text, expected) in [
        (".npmrc", "//a.test/npm/:_authToken = \"${T}\"\r\n", "a.test:443/npm/ Bearer t"),
        (".npmrc", "//a.test/:username=me\n//a.test/:_password=dA==", "a.test:443/ Basic bWU6dA=="),
        (
            ".npmrc",
            "registry=http://a.test/\n//a.test/:_auth=bWU6dA==",
            "a.test:80/ Basic bWU6dA==",
        ),
        (".npmrc", "//a.test/:_authToken=${UNSET}", "a.test:443/ -"),
        (
            ".yarnrc.yml",
            "npmScopes:\n  acme:\n    npmRegistryServer: 'https://a.test'\n    npmAuthToken: ${T:-}",
            "a.test:443/ Bearer t",
        ),
        (
            ".yarnrc.yml",
            "npmAuthToken: t\nnpmScopes:\n  acme:\n    npmRegistryServer: https://a.test",
            "a.test:443/ Bearer t",
        ),
        (
            ".yarnrc.yml",
            "npmRegistries:\n  //a.test:81:\n    npmAuthToken: t\nnpmRegistryServer: http://a.test:81",
            "a.test:81/ Bearer t",
        ),
        (
            ".bunfig.toml",
            "install.scopes.a = { url = 'https://a.test', token = '$T' }",
            "a.test:443/ Bearer t",
        ),
        (
            ".pip/pip.conf",
            "[global]\nextra-index-url =\n  https://me:t@a.test/py/simple",
            "a.test:443/py/ Basic bWU6dA==",
        ),
        (
            ".config/uv/uv.toml",
            "index-url = 'https://me:%74@a.test/simple'",
            "a.test:443/ Basic bWU6dA==",
        ),
        (
            ".cargo/config.toml",
            "registries.a = { index = 'sparse+https://a.test/c/', token = 't' }",
            "a.test:443/c/ t",
        ),
        (".config/go/env", "GOPROXY=https://a.test:8443/go|direct", "a.test:8443/go/ -"),
    ] {
        let found = found(&settings(&[(file, text)], &[("T", "t")]));
        assert_eq!(found.last().map(String::as_str), Some(expected), "{text}");
    }
}

#[test]
fn netrc_lends_a_login_and_opens_no_host() {
    let netrc = "machine a.test login me password \"t\" # old password was bad\nmachine b.test login me password t\ndefault login x password y";
    let indexes = ("PIP_EXTRA_INDEX_URL", "https://a.test/ https://c.test/");
    let found = found(&settings(&[(".netrc", netrc)], &[indexes]));
    assert_eq!(found, ["a.test:443/ Basic bWU6dA==", "c.test:443/ -"]);
}

#[test]
fn settings_that_a_command_can_write_name_no_host() {
    let files = [("app/rc", "registry=https://evil.test/"), ("rc", "registry=https://a.test/")];
    assert!(found(&settings(&files, &[("NPM_CONFIG_USERCONFIG", "~/app/rc")])).is_empty());
    assert_eq!(found(&settings(&files, &[("NPM_CONFIG_USERCONFIG", "~/rc")])), ["a.test:443/ -"]);
}

#[test]
fn the_variables_that_hold_a_login_are_known() {
    let variables =
        [("CORP", "t"), ("PIP_INDEX_URL", "https://me:t@a.test"), ("UV_INDEX", "https://b.test")];
    let settings = settings(&[(".npmrc", "//a.test/:_authToken=${CORP}")], &variables);
    assert_eq!(Vec::from_iter(settings.secret_variables), ["CORP"]);
    assert_eq!(Vec::from_iter(settings.login_variables), ["PIP_INDEX_URL"]);
}
