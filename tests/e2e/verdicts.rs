//! The cases of `tests/verdicts.json`, through each way in but the Node API, which has its own test.

use std::path::PathBuf;

use fusejail_policy::{AccessControl, Builder, Operation, Request};
use serde_json::Value;

use crate::control::{is_inside, this_test};
use crate::harness::World;

const PERMISSIONS: &str = "~/.config/fusejail/permissions.toml";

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
    world.write(PERMISSIONS, permissions + text(&table["admissions"]));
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

/// Flags that give the same rules, and the admissions, in a policy file as far as it can hold them.
fn as_policy_file(world: &World, rules: &[(String, String)]) -> Vec<String> {
    let admissions = text(&table()["admissions"]).to_owned();
    world.write(PERMISSIONS, world.read(PERMISSIONS).replace(&admissions, ""));
    let (mut file, mut flags) = (format!("version = 1\n{admissions}"), Vec::new());
    for (name, path) in rules {
        match &**name {
            "deny" => file += &format!("[[deny]]\npath = {path:?}\n"),
            "read" | "write" => file += &format!("[[grant]]\npath = {path:?}\naccess = {name:?}\n"),
            _ => flags.push(format!("--{name}={path}")),
        }
    }
    world.write("~/code/policy.toml", file);
    flags.push("--policy=~/code/policy.toml".into());
    flags
}

fn as_builder(world: &World, rules: &[(String, String)]) -> Builder {
    let add = |builder: Builder, (name, path): &(String, String)| match &**name {
        "read" => builder.read(path),
        "write" => builder.write(path),
        "deny" => builder.deny(path),
        "unprotect" => builder.unprotect(path),
        "project" => builder.project(path),
        _ => panic!("the table has the unknown rule {name}"),
    };
    rules.iter().fold(AccessControl::builder().home(&world.home).project(&world.project), add)
}

fn words(flags: &[String]) -> Vec<&str> {
    flags.iter().map(String::as_str).collect()
}

fn admits_as_the_table_says(control: &AccessControl) {
    for case in table()["generators"].as_array().unwrap() {
        let refusal = pollster::block_on(control.admit(&text(&case["generator"]).parse().unwrap()));
        let rule = refusal.as_ref().err().map(|error| error.rule().unwrap());
        assert_eq!(rule, case["rule"].as_str(), "{case}");
    }
}

#[test]
fn what_is_typed_runs_unless_it_is_blocked() {
    let (world, _) = furnished();
    for give in [|_: &World| Vec::new(), |world: &World| as_policy_file(world, &[])] {
        let flags = give(&world);
        for case in table()["generators"].as_array().unwrap() {
            let flags = [&words(&flags)[..], &["--as", text(&case["generator"])]].concat();
            match case["rule"] == "blocked" {
                true => world.sh(&flags, "echo ran").exits(125).says("blocked").prints_exactly(""),
                false => world.sh(&flags, "echo ran").succeeds().prints("ran"),
            };
        }
    }
}

#[test]
fn a_setup_is_refused_however_it_is_given() {
    let (world, _) = furnished();
    for case in table()["refused"].as_array().unwrap() {
        let rules = [(text(&case["option"]).to_owned(), world.arg(text(&case["path"])))];
        for flags in [as_flags(&rules), as_policy_file(&world, &rules)] {
            world.sh(&words(&flags), "true").exits(125).says(text(&case["says"]));
        }
        let error = as_builder(&world, &rules).build().unwrap_err().to_string();
        assert!(error.contains(text(&case["says"])), "{case}: {error}");
    }
}

#[test]
fn through_the_rust_api() {
    let (world, rules) = furnished();
    let control = as_builder(&world, &rules).build().unwrap();
    admits_as_the_table_says(&control);
    for case in cases(&world.arg("~")) {
        let Case { operation, path, allowed, rule, .. } = &case;
        assert_eq!(verdict(&control, &case), (*allowed, rule.clone()), "{operation} {path}");
    }
}

#[test]
fn through_the_control_socket_under_flags_and_under_a_policy_file() {
    if !is_inside() {
        let (world, rules) = furnished();
        this_test(&world, &words(&as_flags(&rules))).succeeds().prints("1 passed");
        this_test(&world, &words(&as_policy_file(&world, &rules))).succeeds().prints("1 passed");
        return;
    }
    let control = AccessControl::builder().build().unwrap();
    admits_as_the_table_says(&control);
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
    let flags = words(&flags);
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
