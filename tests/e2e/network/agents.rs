//! Coding agents after `fusejail setup`, against mocks of their APIs.

use serde_json::json;

use super::*;
use crate::harness::SECRET;

/// Runs `command` with a key in `variable`, and has `route` stream `events` to it.
#[track_caller]
fn chat(tool: &str, variable: &str, command: &[&str], route: &str, events: &[Value]) {
    let world = world();
    let event = |it: &Value| match it["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {it}\n\n"),
        None => format!("data: {it}\n\n"),
    };
    world.write(
        world.net(&format!("www{route}.events")),
        String::from_iter(events.iter().map(event)),
    );
    // With no package manager on PATH, no registry is learnt.
    world.fusejail(&["setup", "--yes"]).env("PATH", world.mkdir("~/bin")).succeeds();
    world.host("git init -q").succeeds();

    let world = world.using(&["node", tool]);
    let key = format!("sk-test-{SECRET}-0123456789abcdef");
    let outcome = world.run(&["--strict"], command).env(variable, &key).succeeds();
    let outcome = outcome.prints("streamed reply").leaks_nothing();
    let summary = outcome.stderr.lines().skip_while(|line| !line.starts_with("fusejail: ")).count();
    outcome.check(summary == 1, "a summary of one line");

    let mut keyed = world.heard("http");
    keyed.retain(|request| request.to_string().contains(&key));
    let is_chat = |it: &Value| it["method"] == "POST" && it["path"].to_string().contains(route);
    assert!(keyed.iter().any(is_chat) && keyed.iter().all(|it| it["host"] == keyed[0]["host"]));
    world.host(&format!("! grep -r {SECRET} ~/.local")).succeeds();
}

#[test]
fn claude_code() {
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message =
        json!({"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage});
    let piece = |text| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}});
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        piece("streamed "),
        piece("reply"),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    chat("claude-code", "ANTHROPIC_API_KEY", &["claude", "-p", "hi"], "/v1/messages", &events);
}

#[test]
fn codex() {
    let content = json!([{"type": "output_text", "text": "streamed reply"}]);
    let item = json!({"type": "message", "role": "assistant", "id": "m", "content": content});
    let events = [
        json!({"type": "response.created", "response": {"id": "r"}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "r"}}),
    ];
    chat("codex", "CODEX_API_KEY", &["codex", "exec", "hi"], "/v1/responses", &events);
}

#[test]
fn gemini_cli() {
    let content = |text| json!({"role": "model", "parts": [{"text": text}]});
    let events = [
        json!({"candidates": [{"content": content("streamed ")}]}),
        json!({"candidates": [{"content": content("reply"), "finishReason": "STOP"}]}),
    ];
    let command = ["gemini", "--skip-trust", "--model", "mock", "-p", "hi"];
    let route = "/v1beta/models/mock:streamGenerateContent";
    chat("gemini-cli", "GEMINI_API_KEY", &command, route, &events);
}
