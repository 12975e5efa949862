//! Real tools find their settings, without the credentials, and still ask the same servers.

use crate::harness::{SECRET, World, rust_bin};

#[test]
fn a_dropped_variable_does_not_take_the_registry_with_it() {
    let mut world = World::new().using(&["node", "pnpm", "yarn-4"]);
    world.set_env("NPM_TOKEN", SECRET);
    world.write("package.json", "{}");
    world.write(
        "~/.npmrc",
        "@acme:registry=https://npm.invalid/\n//npm.invalid/:_authToken=${NPM_TOKEN}\n",
    );
    world.write(
        "~/.yarnrc.yml",
        "npmRegistryServer: https://yarn.invalid\nnpmAuthToken: ${NPM_TOKEN}\n",
    );
    world.write(".yarnrc.yml", format!("nodeLinker: pnpm\nnpmAuthIdent: me:{SECRET}\n"));
    let script = "set -e; pnpm config get @acme:registry; yarn config get npmRegistryServer
        yarn config get nodeLinker; cat .yarnrc.yml >&2; env >&2";
    let run = world.sh(&[], script).succeeds().leaks_nothing();
    run.prints_exactly("https://npm.invalid/\nhttps://yarn.invalid\npnpm\n");
}

#[test]
fn yarn_saves_a_setting_beside_the_tokens_that_it_cannot_see() {
    let world = World::new().using(&["node", "yarn-4"]);
    world.write("package.json", "{}");
    let settings = format!(
        "npmRegistries:\n  //a.invalid:\n    npmAuthToken: {SECRET}\nnpmScopes:\n  acme:\n    \
         npmAuthToken: {SECRET}\n    npmRegistryServer: https://a.invalid\n"
    );
    world.write(".yarnrc.yml", &settings);
    let run = world.sh(&[], ": > .yarnrc.yml; echo a: 1 > .yarnrc.yml").fails();
    run.was_denied(".yarnrc.yml");
    assert_eq!(world.read(".yarnrc.yml"), settings);

    world.sh(&[], "yarn config set nodeLinker pnpm && cat .yarnrc.yml").succeeds().leaks_nothing();
    let script = "for key in nodeLinker 'npmScopes[\"acme\"].npmAuthToken' 'npmRegistries[\"//a.invalid\"].npmAuthToken'
        do yarn config get --no-redacted $key; done";
    world.host(script).succeeds().prints_exactly(&format!("pnpm\n{SECRET}\n{SECRET}\n"));
}

#[test]
fn a_shim_of_mise_starts_in_a_trusted_project() {
    for world in World::for_each_launcher() {
        let mut world = world.using(&["mise"]);
        world.set_env("MISE_OFFLINE", "1");
        world.add_to_path(world.path("~/.local/share/mise/shims"));
        let node = "#!/bin/sh\necho $GREETING\n";
        world.write_executable("~/.local/share/mise/installs/node/22.0.0/bin/node", node);
        world.write("mise.toml", "[tools]\nnode = '22.0.0'\n[env]\nGREETING = 'hello'\n");
        world.host("mise trust && mise reshim").succeeds();
        world.run(&[], &["node"]).succeeds().prints_exactly("hello\n").was_denied_nothing();
    }
}

#[test]
fn maven_asks_the_mirror_in_its_settings() {
    let world = World::new();
    let settings = format!(
        "<settings><!-- a <password> goes below -->\r\n<servers><server><id>corp</id>\
         <username>me</username><password>{SECRET}</password><configuration><httpHeaders><property>\
         <name>Job</name><value>{SECRET}</value></property></httpHeaders></configuration></server></servers>\
         <mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>https://me:{SECRET}@maven.invalid/m2</url>\
         </mirror></mirrors></settings>"
    );
    world.write("~/.m2/settings.xml", settings);
    let script =
        "cat ~/.m2/settings.xml; MAVEN_OPTS=-Duser.home=$HOME mvn --offline --batch-mode a:b:1:c";
    world.sh(&[], script).exits(1).prints("corp (https://maven.invalid/m2)").leaks_nothing();
}

#[test]
fn gradles_settings_keep_all_but_their_credentials() {
    let world = World::new();
    world.write(
        "~/.gradle/gradle.properties",
        format!("org.gradle.daemon=false\ncorpPassword={SECRET}\n"),
    );
    let script = format!(
        "maven {{ url 'https://a.invalid'\n credentials {{ password = \"{SECRET}\" }} }}\n"
    );
    world.write("~/.gradle/init.d/mirror.gradle", script);
    let run = world
        .sh(&[], "cat ~/.gradle/gradle.properties ~/.gradle/init.d/*")
        .succeeds()
        .leaks_nothing();
    run.prints("org.gradle.daemon=false\ncorpPassword=\n")
        .prints("url 'https://a.invalid'")
        .prints("password = \"xxx");
}

#[test]
fn cargo_and_go_read_their_settings_and_what_those_include() {
    let mut world = World::new().using(&["go"]);
    world.add_to_path(rust_bin());
    world.write("~/.cargo/config.toml", "include = ['corp.toml']\n");
    world.write(
        "~/.cargo/corp.toml",
        format!("[alias]\ncorp = 'version'\n[registry]\ntoken = '{SECRET}'\n"),
    );
    world.write("~/.config/go/env", format!("GOPROXY=https://me:{SECRET}@go.invalid\n"));
    let run = world.sh(&[], "set -e; cargo corp; go env GOPROXY; cat ~/.cargo/*.toml").succeeds();
    run.prints("cargo 1.").prints("\nhttps://go.invalid\n").leaks_nothing();
}

#[test]
fn nothing_in_a_package_cache_is_a_secret() {
    let world = World::new();
    let keys = [".cargo/registry/src/a/test.key", "go/pkg/mod/a/.env", ".m2/repository/a/a.jks"];
    keys.iter().for_each(|key| _ = world.write(world.home.join(key), "test\n"));
    world.write("~/go/src/mine/.env", SECRET);
    let flags = ["--read", "~/.cargo/registry/src", "--read", "~/go", "--read", "~/.m2/repository"];
    let run = world.sh(&flags, &format!("cd; cat {} go/src/mine/.env", keys.join(" "))).exits(1);
    run.prints_exactly(&"test\n".repeat(3)).was_denied("go/src/mine/.env");
}

#[cfg(target_os = "linux")]
#[test]
fn cores_and_memory_are_counted_as_outside() {
    let script = "lscpu --parse=cpu,core,socket; getconf _NPROCESSORS_CONF; cat /sys/devices/system/cpu/online
        node -p 'os.availableParallelism() + \" \" + process.constrainedMemory()'";
    for world in World::for_each_launcher() {
        let world = world.using(&["node"]);
        let outside = world.host(script).succeeds().stdout;
        world.sh(&["--strict"], script).succeeds().prints_exactly(&outside);
        world.sh(&[], "ls /sys/class/net").fails();
    }
}

#[test]
fn suggest_asks_for_no_cache_that_a_tool_does_without() {
    let world = World::new();
    world.write("~/tool/library.py", "print('ran')");
    world.write_executable("~/tool/bin/tool", "#!/usr/bin/python3\nimport os, sys\nsys.path.append(os.path.expanduser('~/tool'))\nimport library\n");
    world.run(&["--audit"], &[&world.arg("~/tool/bin/tool")]).succeeds().prints("ran");
    assert!(world.exists("~/tool/__pycache__"));
    let suggested =
        world.fusejail(&["suggest"]).succeeds().prints("~/tool").never_shows("__pycache__");
    assert!(!suggested.stdout.contains("\"write\""), "{suggested}");
}
