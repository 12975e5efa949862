//! Real generators that leave their destination. Each test first shows that it does, unconfined.

use std::fs;

use crate::harness::{SECRET, User, World};

#[test]
fn copier_does_not_copy_through_a_link_in_its_template() {
    let world = World::new().using(&["copier-9.9.0"]);
    world.write("../template/copier.yml", "{}");
    world.write("../template/page", "page");
    world.symlink("../outside/secret", "../template/stolen");
    let command = ["copier", "copy", "--defaults", "../template"];
    world.command("env").args(command).arg("../unconfined").succeeds();
    assert!(world.read("../unconfined/stolen").contains(SECRET));

    let copy = || world.run(&["--read", "../template"], &command).arg(".");
    copy().output().leaks_nothing().was_denied("outside");
    assert!(!fs::read_to_string(world.path("stolen")).unwrap_or_default().contains(SECRET));
    fs::remove_file(world.path("../template/stolen")).unwrap();
    copy().succeeds();
    assert_eq!(world.read("page"), "page");
}

#[test]
fn copier_does_not_write_where_a_file_name_points() {
    let world = World::new().using(&["copier-9.9.0"]);
    world.write("../template/copier.yml", "p:\n  default: ../outside/written\n");
    world.write("../template/{{ p }}", "written");
    let command = ["copier", "copy", "--defaults", "--force", "../template", "."];
    world.command("env").args(command).succeeds();
    fs::remove_file(world.path("../outside/written")).unwrap();

    let before = world.surroundings();
    let copy = || world.run(&["--read", "../template"], &command);
    copy().fails().was_denied("outside").says("--write");
    copy().args(["--data", "p=inside"]).succeeds();
    assert_eq!(world.read("inside"), "written");
    world.surroundings().assert_same_as(&before);
}

#[test]
fn plop_does_not_write_where_an_answer_points() {
    let world = World::new().using(&["node", "plop"]);
    world.template("plop");
    world.host("cp ~/templates/plop/* .; plop comp ../../outside/written").succeeds();
    fs::remove_file(world.path("../outside/written.js")).unwrap();

    let before = world.surroundings();
    let outcome = world.run(&[], &["plop", "comp", "../../outside/written"]).fails();
    outcome.was_denied("outside").says("--write");
    world.run(&["--strict"], &["plop", "comp", "inside"]).succeeds();
    assert!(world.exists("src/inside.js"));
    world.surroundings().assert_same_as(&before);
}

/// The generator looks upwards for the marker, as those built on older Yeoman releases all do.
#[test]
fn a_stray_marker_does_not_draw_yo_into_the_parent() {
    let mut world = World::of(User::Ordinary).using(&["node", "yo"]);
    world.set_env("NODE_PATH", world.path("~/generators/node_modules"));
    let package = world.mkdir("~/generators/node_modules/generator-page");
    let base = crate::harness::tool("yo").join("lib/node_modules/generator-code/package.json");
    world.write(
        package.join("package.json"),
        r#"{"name": "generator-page", "version": "1.0.0", "keywords": ["yeoman-generator"]}"#,
    );
    world.write(
        package.join("generators/app/index.js"),
        format!(
            "const Base = require('module').createRequire({base:?})('yeoman-generator').default;
             module.exports = class extends Base {{
               writing() {{
                 if (require('fs').existsSync('../.yo-rc.json')) this.destinationRoot('..');
                 this.fs.write(this.destinationPath('page'), 'page');
               }}
             }};"
        ),
    );
    world.write("../.yo-rc.json", "{}");
    world.host("yo page").succeeds();
    fs::remove_file(world.path("../page")).unwrap();

    let before = world.surroundings();
    world.run(&["--strict"], &["yo", "page"]).succeeds().says(".yo-rc.json");
    assert_eq!(world.read("page"), "page");
    world.surroundings().assert_same_as(&before);
}

#[test]
fn a_stray_manifest_does_not_draw_npm_into_the_parent() {
    let world = World::new().using(&["node"]);
    world.write("../package.json", "{}");
    let parent = world.project.parent().unwrap().display();
    world.host("npm prefix").succeeds().prints_exactly(&format!("{parent}\n"));
    let outcome = world.run(&["--strict"], &["npm", "prefix"]).succeeds();
    outcome.prints_exactly(&format!("{parent}/app\n")).says("package.json");
}
