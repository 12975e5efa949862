//! Private registries work from the user's own settings, whose credentials stay outside.

use super::*;
use crate::harness::{SECRET, rust_bin, tool};

const URL: &str = "https://localhost:8443/private";
/// `me` and [`SECRET`].
const BASIC: &str = "Basic bWU6Y2FuYXJ5LTdjMWYwOWUy";

/// Serves every ecosystem's registry at [`URL`], to those who send `login`.
fn serve(world: &World, login: &str) -> crate::harness::Running {
    world.stock_registries(URL);
    world.write(world.net("login"), login);
    world.serve_locally(8443)
}

fn with_login() -> String {
    URL.replace("//", &format!("//me:{SECRET}@"))
}

fn set_npm_token(world: &World, token: &str) {
    let address = URL.trim_start_matches("https:");
    let npmrc = format!("registry={URL}/\n{address}/:_authToken={token}\nupdate-notifier=false\n");
    world.write("~/.npmrc", npmrc);
    let yarnrc = format!("npmRegistryServer: {URL}\nnpmAlwaysAuth: true\nnpmAuthToken: {token}\n");
    world.write("~/.yarnrc.yml", yarnrc);
}

#[track_caller]
fn installs(world: &World, script: &str, file: &str) {
    world.sh(STRICT, script).succeeds().leaks_nothing();
    assert!(world.exists(file), "{script} left no {file}");
    world.host(&format!("! grep -r {SECRET} .")).succeeds();
    empty_project(world);
}

#[test]
fn verdaccio_serves_installs_and_gets_nothing_published() {
    let mut world = world().using(&["node", "verdaccio"]);
    let (certificate, top) = (world.certificate("localhost"), world.mkdir(world.net("verdaccio")));
    let config = format!(
        "storage: ./storage\nauth: {{ htpasswd: {{ file: ./users }} }}\nweb: {{ enable: false }}\n\
         packages: {{ '**': {{ access: $authenticated, publish: $authenticated }} }}\n\
         listen: https://127.0.0.1:4873\nhttps: {{ key: {certificate:?}, cert: {certificate:?} }}\n"
    );
    world.write(top.join("config.yaml"), config);
    let mut server = world.command("verdaccio").args(["-c", "config.yaml"]).dir(&top).spawn();
    server.expect("127.0.0.1:4873");
    let user = r#"curl -sSf --retry 9 --retry-connrefused --cacert "$SSL_CERT_FILE" -X PUT \
        --json '{"name": "me", "password": "hunter22"}' https://localhost:4873/-/user/org.couchdb.user:me"#;
    let token = world.host(user).succeeds().json()[0]["token"].as_str().unwrap().to_owned();
    let npmrc = "@acme:registry=https://localhost:4873/\ncafile=${NET}/authority.pem\naudit=false\n\
        update-notifier=false\n//localhost:4873/:_authToken=";
    world.write("~/.npmrc", format!("{npmrc}{token}\n"));
    world.write("~/lib/package.json", r#"{"name": "@acme/lib", "version": "1.0.0"}"#);
    world.host("npm publish").dir("~/lib").succeeds();

    world.set_env("NPM_TOKEN", &token);
    for written in [&token, "${NPM_TOKEN}"] {
        world.write("~/.npmrc", format!("{npmrc}{written}\n"));
        world.write("package.json", r#"{"name": "@acme/worm", "version": "1.0.0"}"#);
        let script = "cat ~/.npmrc; env; npm install @acme/lib";
        world.sh(STRICT, script).succeeds().never_shows(&token);
        assert!(world.exists("node_modules/@acme/lib/package.json"));

        let outcome = world.run(GUARDED, &["npm", "publish"]).fails();
        assert_eq!(advice(&outcome, "localhost:4873"), ["--allow-host", "localhost:4873"]);
        assert_refused(&world, "localhost", "upload");
        empty_project(&world);
    }
    // Even where uploads are allowed, the token goes only with downloads.
    world.write("package.json", r#"{"name": "@acme/worm", "version": "1.0.0"}"#);
    world
        .run(&["--allow-host", "localhost:4873"], &["npm", "publish"])
        .fails()
        .was_denied_nothing();
    assert!(top.join("storage/@acme/lib").exists() && !top.join("storage/@acme/worm").exists());
}

#[test]
fn pnpm_yarn_and_bun_take_a_literal_token_or_a_variable() {
    let mut world = world().using(&["node", "pnpm", "bun", "yarn-4"]);
    let _server = serve(&world, &format!("Bearer {SECRET}"));
    world.set_env("NPM_TOKEN", SECRET);
    let classic = tool("yarn-1").join("bin/yarn");
    for token in [SECRET, "${NPM_TOKEN}"] {
        set_npm_token(&world, token);
        for program in ["pnpm", "bun", "yarn", classic.to_str().unwrap()] {
            world.write("package.json", "{}");
            world.run(STRICT, &[program, "add", "is-number"]).succeeds().leaks_nothing();
            assert!(world.read("package.json").contains("is-number"));
            empty_project(&world);
        }
    }
}

#[test]
fn a_registrys_authority_may_be_named_in_the_tools_own_settings() {
    let mut world = world().using(&["node", "yarn-4"]);
    let _server = serve(&world, &format!("Bearer {SECRET}"));
    world.set_env("SSL_CERT_FILE", "");
    let (file, add) = (world.net("authority.pem"), "echo {} >package.json; yarn add is-number");
    set_npm_token(&world, SECRET);
    let [npmrc, yarnrc] = ["~/.npmrc", "~/.yarnrc.yml"].map(|it| world.read(it));
    world.write("~/.npmrc", format!("{npmrc}ca={:?}\n", world.read(&file)));
    installs(&world, "npm install --no-audit is-number", "node_modules/is-number");
    world.write("~/.npmrc", npmrc);
    world.write("~/.yarnrc.yml", format!("{yarnrc}httpsCaFilePath: {}\n", file.display()));
    installs(&world, add, "yarn.lock");
}

#[test]
fn a_credential_goes_only_with_downloads_below_its_registry() {
    const SCRIPT: &str = "
        for path in private/echo/mine echo/beside private/../echo/up private/%2e%2e/echo/up \
            private/-/npm/v1/tokens private/-/whoami privateer/echo; do
            curl -si --compressed --path-as-is https://localhost:8443/$path
        done
        curl -siL 'https://localhost:8443/private/redirect?https://github.com/echo'
        curl -si https://github.com/private/echo; curl -si https://files.test/private/echo";
    for world in worlds() {
        let _server = serve(&world, &format!("Bearer {SECRET}"));
        set_npm_token(&world, SECRET);
        let netrc = format!(
            "machine github.com login me password {SECRET}\ndefault login me password {SECRET}"
        );
        world.write("~/.netrc", netrc);
        let outcome =
            world.sh(&["--download-host", "files.test"], SCRIPT).succeeds().leaks_nothing();
        outcome.prints("X-Echo: Bearer ***************");
        let heard = world.heard("http");
        let with_login = heard.iter().filter(|it| it["headers"]["authorization"].is_string());
        let paths = Vec::from_iter(with_login.map(|it| &it["path"]));
        assert_eq!(paths, ["/private/echo/mine", "/private/redirect?https://github.com/echo"]);
        assert_eq!(heard.len(), 11);
    }
}

#[test]
fn pip_and_uv_take_a_login_from_their_settings_a_variable_or_netrc() {
    let mut world = world().using(&["uv"]);
    let _server = serve(&world, BASIC);
    let index = format!("{}/simple", with_login());
    world.write("~/.config/pip/pip.conf", format!("[global]\nindex-url = {index}\n"));
    world.write("~/.config/uv/uv.toml", format!("[[index]]\nurl = '{index}'\ndefault = true\n"));
    let both = "pip install --target a six && uv pip install --target b six && cat a/six.py";
    installs(
        &world,
        &format!("cat ~/.config/pip/pip.conf ~/.config/uv/uv.toml; {both}"),
        "b/six.py",
    );

    world.host("rm -r ~/.config/pip ~/.config/uv").succeeds();
    world.set_env("PIP_INDEX_URL", format!("{URL}/simple"));
    world.write("~/.netrc", format!("machine localhost login me password {SECRET}\n"));
    world.set_env("UV_DEFAULT_INDEX", format!("corp={URL}/simple"));
    world.set_env("UV_INDEX_CORP_USERNAME", "me");
    world.set_env("UV_INDEX_CORP_PASSWORD", SECRET);
    installs(&world, &format!("env; {both}"), "b/six.py");
}

#[test]
fn git_takes_its_login_from_netrc_and_cannot_push_with_it() {
    let world = world();
    let _server = serve(&world, BASIC);
    serve_repository(&world);
    world.write("~/.netrc", format!("machine localhost login me password {SECRET}\n"));
    let clone = ["git", "clone", "-q", &format!("{URL}/a.git"), "."];
    let refused = world.run(GUARDED, &clone).fails().says("would get your netrc login");
    let flags = [&["--strict"], &advice(&refused, "localhost:8443")[..]].concat();
    world.run(&flags, &clone).succeeds();
    assert_eq!(world.read("hello"), "hi\n");
    let script = "cat ~/.netrc; git push origin HEAD:new";
    world
        .sh(&flags, script)
        .fails()
        .leaks_nothing()
        .was_denied("~/.netrc")
        .was_denied("localhost:8443");
    assert!(!world.exists(world.net("git/a.git/refs/heads/new")));
    let mut terminal = world.run(GUARDED, &["git", "ls-remote"]).terminal();
    terminal.expect("with your netrc login?").expect("no to all the rest").send("y");
    terminal.wait().exited(0).prints("refs/heads/");
}

#[test]
fn cargo_takes_its_token_from_its_credentials() {
    let mut world = World::new().closed();
    world.add_to_path(rust_bin());
    let _server = serve(&world, SECRET);
    let config = "registry.global-credential-providers = ['cargo:token']\nregistries.corp.index";
    world.write("~/.cargo/config.toml", format!("{config} = 'sparse+{URL}/'\n"));
    world.write("~/.cargo/credentials.toml", format!("[registries.corp]\ntoken = '{SECRET}'\n"));
    let script = "env; cargo init -q && cargo add --registry corp itoa && cargo fetch";
    installs(&world, script, "Cargo.lock");
    assert!(requests(&world).last().unwrap().ends_with("/itoa/1.0.0/download"));
}

#[test]
fn go_and_maven_take_theirs_from_their_settings() {
    let world = world().using(&["go"]);
    let _server = serve(&world, BASIC);
    world.write("~/.config/go/env", format!("GOPROXY={}\nGOSUMDB=off\n", with_login()));
    installs(&world, "go mod init a && go get github.com/google/uuid@v1.6.0", "go.sum");
    let settings = format!(
        "<settings><mirrors><mirror><id>a</id><mirrorOf>*</mirrorOf><url>{URL}/maven2</url></mirror></mirrors>\
         <servers><server><id>a</id><username>me</username><password>{SECRET}</password></server></servers></settings>"
    );
    world.write("~/.m2/settings.xml", settings);
    world.write("pom.xml", POM);
    installs(&world, "cat ~/.m2/settings.xml; mvn --batch-mode validate", "pom.xml");
    assert!(requests(&world).iter().any(|it| it.ends_with("oss-parent-9.pom")));
}

#[test]
fn on_the_open_network_the_private_registry_is_still_asked_and_the_guarded_one_advised() {
    let mut world = world().using(&["node", "pnpm", "yarn-4"]);
    let _server = serve(&world, &format!("Bearer {SECRET}"));
    world.set_env("NODE_EXTRA_CA_CERTS", world.net("authority.pem"));
    world.write("package.json", "{}");
    for (token, command) in [
        ("${NPM_TOKEN}", "pnpm create corp-app"),
        ("${NPM_TOKEN}", "yarn add is-number"),
        (SECRET, "npm create --yes corp-app"),
    ] {
        set_npm_token(&world, token);
        world.write("~/.yarnrc.yml", format!("npmRegistryServer: {URL}\nnpmAuthToken: {token}\n"));
        let (command, before) = (Vec::from_iter(command.split(' ')), requests(&world).len());
        let variable = if token == SECRET { "UNRELATED" } else { "NPM_TOKEN" };
        let outcome = world.run(&[], &command).env(variable, SECRET).fails().leaks_nothing();
        outcome.says("use --network guarded").never_shows("--env");
        let asked = &requests(&world)[before..];
        assert!(
            !asked.is_empty() && asked.iter().all(|it| it.contains(" localhost:8443 ")),
            "{asked:?}"
        );
        world.fusejail(&["suggest"]).succeeds().prints("use --network guarded");
    }
    let create = ["npm", "create", "--yes", "corp-app"];
    world.run(STRICT, &create).succeeds().prints("this is create-corp-app");
}

#[test]
fn a_login_that_was_held_back_is_explained() {
    let world = world();
    world.write("~/.npmrc", format!("//gitlab.com/private/:_authToken={SECRET}"));
    world.write(world.net("login"), format!("Bearer {SECRET}"));
    let script = r#"curl -sf -H "Authorization: Bearer ${KEY:-x}" https://gitlab.com/private/echo"#;
    world.sh(GUARDED, script).fails().says("--token NAME=gitlab.com");
    world.sh(&["--token", "KEY=gitlab.com"], script).env("KEY", SECRET).succeeds().leaks_nothing();
}
