//! The cases of `tests/verdicts.json`, through the mount, the Rust API, and that API inside a run.

use std::path::PathBuf;

use fusejail_policy::{AccessControl, Builder, Operation, Request};
use serde_json::Value;

use crate::control::{is_inside, this_test};
use crate::harness::World;

struct Case {
    operation: Operation,
    path: String,
    allowed: bool,
    rule: String,
    reaches_mount: bool,
}

fn table() -> Value {
    serde_json::from_str(include_str!("../verdicts.json")).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn cases(home: &str) -> Vec<Case> {
    let case = |case: &Value| Case {
        operation: serde_json::from_value(case["operation"].clone()).unwrap(),
        path: text(&case["path"]).replace('~', home),
        allowed: case["result"] == "allowed",
        rule: text(&case["rule"]).to_owned(),
        reaches_mount: case["mount"] != false,
    };
    table()["cases"].as_array().unwrap().iter().map(case).collect()
}

/// The world of the table, and its session's rules as pairs of a flag's name and a path.
fn furnished() -> (World, Vec<(String, String)>) {
    let (world, table) = (World::new(), table());
    let home = world.arg("~");
    assert_eq!(world.path(text(&table["project"])), world.project);
    let token: String = table["token"].as_array().unwrap().iter().map(text).collect();
    for (path, content) in table["files"].as_object().unwrap() {
        world.write(path, text(content).replace("{token}", &token));
    }
    for (path, target) in table["links"].as_object().unwrap() {
        world.symlink(text(target).replace('~', &home), path);
    }
    let permissions = text(&table["permissions"]).replace("{home}", &home);
    world.write("~/.config/fusejail/permissions.toml", permissions);
    let mut rules = Vec::new();
    for (name, paths) in table["session"].as_object().unwrap() {
        let paths = paths.as_array().unwrap().iter();
        rules.extend(paths.map(|path| (name.clone(), world.arg(text(path)))));
    }
    (world, rules)
}

fn as_flags(rules: &[(String, String)]) -> Vec<String> {
    rules.iter().map(|(name, path)| format!("--{name}={path}")).collect()
}

fn verdict(control: &AccessControl, case: &Case) -> (bool, String) {
    match control.assert(&Request::new(&case.path, case.operation)) {
        Ok(allowed) => (true, allowed.rule().to_owned()),
        Err(error) => (false, error.rule().unwrap_or_else(|| panic!("{error}")).to_owned()),
    }
}

#[test]
fn through_the_rust_api() {
    let (world, rules) = furnished();
    let add = |builder: Builder, (name, path): (String, String)| match &*name {
        "read" => builder.read(path),
        "write" => builder.write(path),
        "deny" => builder.deny(path),
        "unprotect" => builder.unprotect(path),
        _ => panic!("the table has the unknown rule {name}"),
    };
    let builder = AccessControl::builder().home(&world.home).project(&world.project);
    let control = rules.into_iter().fold(builder, add).build().unwrap();
    for case in cases(&world.arg("~")) {
        let Case { operation, path, allowed, rule, .. } = &case;
        assert_eq!(verdict(&control, &case), (*allowed, rule.clone()), "{operation} {path}");
    }
}

#[test]
fn through_the_rust_api_inside_a_run() {
    if !is_inside() {
        let (world, rules) = furnished();
        let flags = as_flags(&rules);
        this_test(&world, &flags.iter().map(String::as_str).collect::<Vec<_>>())
            .succeeds()
            .prints("1 passed");
        return;
    }
    let control = AccessControl::builder().build().unwrap();
    let home = std::env::var("HOME").unwrap();
    for case in cases(&home) {
        let (allowed, rule) = verdict(&control, &case);
        assert_eq!(allowed, case.allowed, "{} {}", case.operation, case.path);
        // From inside, the hidden dot-entries of the home folder all have the same rule.
        let is_hidden = rule == "outside" && !resolved(&case).starts_with(format!("{home}/code"));
        assert!(rule == case.rule || is_hidden, "{} {}: {rule}", case.operation, case.path);
    }
}

#[test]
fn through_the_mount() {
    let (world, rules) = furnished();
    let flags = as_flags(&rules);
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    let mut wrong = Vec::new();
    for case in cases(&world.arg("~")).into_iter().filter(|case| case.reaches_mount) {
        let (script, ops) = match case.operation {
            Operation::Read => (r#"(: <"$1")"#, &["read"][..]),
            Operation::Write => (r#"(: >>"$1")"#, &["write", "create"][..]),
            _ => (r#"unlink "$1""#, &["delete"][..]),
        };
        let (target, before) = (resolved(&case), world.snapshot("~/code"));
        let script = format!("{script} && echo allowed || echo denied");
        let outcome = world.sh(&flags, &script).args(["sh", &case.path]).succeeds();
        if !case.allowed {
            assert!(before == world.snapshot("~/code"), "{outcome}");
        }

        // A refusal may come at the lookup of a folder on the way.
        let decided = |record: &&Value| match case.allowed {
            true => ops.contains(&text(&record["op"])) && *target == *text(&record["path"]),
            false => record["result"] == "denied" && target.starts_with(text(&record["path"])),
        };
        let log = world.fusejail(&["log", "--json"]).succeeds().json();
        let rule = log.iter().rfind(decided).map(|record| text(&record["reason"]));
        if (outcome.stdout == "allowed\n", rule) != (case.allowed, Some(&*case.rule)) {
            wrong.push(format!("{} {}: {} by {rule:?}", case.operation, case.path, outcome.stdout));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// The file that the case is about.
fn resolved(case: &Case) -> PathBuf {
    match case.operation {
        Operation::Delete => case.path.clone().into(),
        _ => fusejail_policy::path::resolve(case.path.as_ref()).unwrap().path,
    }
}
