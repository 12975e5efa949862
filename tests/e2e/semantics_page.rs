//! Runs the examples in docs/semantics.md.

use crate::harness::World;

#[test]
fn each_example_prints_what_the_page_shows() {
    let page = include_str!("../../docs/semantics.md");
    let blocks: Vec<_> =
        page.split("```console").skip(1).filter_map(|rest| rest.split("\n```").next()).collect();
    assert!(blocks.len() >= 3);
    for block in blocks {
        let mut world = World::new();
        world.set_env("LC_ALL", "C");
        let folder = world.program().with_file_name("");
        world.add_to_path(folder);
        for example in block.split("\n$ ").skip(1) {
            let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
            let outcome = world.host(&format!("exec 2>&1; {command}")).output();
            let mut printed = outcome.stdout.lines();
            for line in shown.lines() {
                assert!(
                    printed.any(|actual| actual == line),
                    "no line {line:?}, in order\n{outcome}"
                );
            }
        }
    }
}
