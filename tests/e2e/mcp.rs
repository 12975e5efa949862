//! `fusejail mcp`, driven by the official TypeScript client.

use serde_json::{Value, json};

use crate::file_commands::{granted_world, token};
use crate::harness::{World, tool};

/// The list of tools, and for each call its text or its error.
fn session(world: &World, steps: Value) -> (Value, Vec<Result<String, String>>) {
    let client = world
        .command(tool("node").join("bin/node"))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/mcp_client.mjs"))
        .arg(tool("mcp-sdk").join("lib/node_modules/@modelcontextprotocol/sdk"))
        .arg(world.program())
        .arg(steps.to_string());
    let mut lines = client.succeeds().leaks_nothing().never_shows(&token()[4..]).json();
    let result = |line: &Value| {
        let text = line["text"].as_str().unwrap().to_owned();
        if line["failed"] == true { Err(text) } else { Ok(text) }
    };
    (lines.remove(0), lines.iter().map(result).collect())
}

#[test]
fn four_read_only_tools_work_until_the_root_is_revoked() {
    let world = granted_world();
    let (tools, results) = session(
        &world,
        json!([
            ["cat", { "path": "~/code/app/notes.txt" }],
            ["ls", { "path": "~/code" }],
            ["stat", { "path": ".env" }],
            ["search", { "pattern": "second", "path": "notes.txt" }],
            ["fusejail", ["revoke", "."]],
            ["cat", { "path": "~/code/app/notes.txt" }],
        ]),
    );
    let tools = tools.as_array().unwrap();
    let names: Vec<_> = tools.iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["cat", "ls", "stat", "search"]);
    assert!(tools.iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));

    assert_eq!(results[0], Ok("first line\r\nsecond line\r\n".into()));
    assert_eq!(results[1], Ok("app/\n".into()));
    assert!(results[2].as_ref().unwrap().starts_with("kind      file"));
    assert_eq!(results[3], Ok("notes.txt:2:second line\n".into()));
    assert!(results[4].as_ref().unwrap_err().contains("outside the granted roots"));

    world.fusejail(&["verify"]).succeeds();
    world.fusejail(&["log", "--denied"]).succeeds().prints("notes.txt");
}

#[test]
fn no_call_returns_a_secret_or_tells_what_is_hidden() {
    let world = granted_world();
    world.write(format!("named/{}", token()), "");
    world.write("long.txt", format!("{}{}\n", "padding\n".repeat(150_000), token()));
    world.write("../outside/.env", "");
    let (_, results) = session(
        &world,
        json!([
            ["cat", { "path": "node_modules/x/index.js" }],
            ["cat", { "path": "long.txt", "offset": 1_200_002 }],
            ["ls", { "path": "named" }],
            ["search", { "pattern": "ghp_|canary", "path": "." }],
            ["cat", { "path": ".env" }],
            ["cat", { "path": "deploy.js" }],
            ["cat", { "path": "deploy.js", "show_secrets": true }],
            ["write", { "path": "notes.txt" }],
            ["cat", { "path": "way-out/.env" }],
            ["cat", { "path": "way-out/none" }],
        ]),
    );
    assert!(results[..3].iter().all(|it| it.as_ref().unwrap().contains("****")), "{results:?}");
    assert!(results[3].as_ref().unwrap().starts_with("No line matches."));
    assert!(results[4..].iter().all(Result::is_err), "{results:?}");
    assert_eq!(results[8].clone().map_err(|text| text.replace(".env", "none")), results[9]);
}

#[test]
fn results_are_bounded_and_say_how_to_go_on() {
    let world = granted_world();
    world.write("big.txt", format!("x{}", "é\n".repeat(30_000)));
    let (_, results) = session(
        &world,
        json!([
            ["cat", { "path": "big.txt" }],
            ["cat", { "path": "big.txt", "offset": 65_536 }],
            ["search", { "pattern": "é", "path": "big.txt" }],
        ]),
    );
    let [first, rest, found] = [0, 1, 2].map(|index| results[index].clone().unwrap());
    let (page, note) = first.rsplit_once('\n').unwrap();
    assert_eq!(note, "There is more: continue at offset 65536 of 90001.");
    assert!(page.to_owned() + &rest == world.read("big.txt"));
    assert_eq!(found.matches("big.txt:").count(), 200);
    assert!(found.contains("Only the first 200"));
}
