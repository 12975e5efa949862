//! A fusejail that its command could replace says so.

use crate::harness::World;

const WARNING: &str = "could replace fusejail";

#[test]
fn a_copy_or_a_link_in_a_writable_root_warns() {
    let world = World::new();
    let place = r#"mkdir -p node_modules/.bin ../tools; cp "$FUSEJAIL" ../tools
                   ln ../tools/fusejail node_modules; ln -s "$FUSEJAIL" node_modules/.bin"#;
    world.host(place).succeeds();
    let run = |program: &str, flags: &str| {
        world.host(&format!("{program} run {flags} -- echo ran")).succeeds().prints("ran")
    };
    for program in ["node_modules/fusejail", "node_modules/.bin/fusejail"] {
        run(program, "--quiet").says_in_one_line(&[WARNING, program]);
    }
    run("PATH=node_modules/.bin:$PATH fusejail", "").says(WARNING);
    run("node_modules/fusejail", "--deny-write node_modules").never_shows(WARNING);
    run("../tools/fusejail", "--write ../tools").says(WARNING);
    run("../tools/fusejail", "--read ../tools").never_shows(WARNING);
    run("../tools/fusejail", "--audit").never_shows(WARNING);
}
