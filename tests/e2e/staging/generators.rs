//! Real tools, staged and applied.

use super::*;

#[test]
fn a_generator_an_install_and_a_commit_give_the_same_files() {
    let script = "create-vite . --template vanilla --no-interactive
        npm pkg delete devDependencies; npm install --no-audit --no-fund is-odd@3.0.1 semver@7.6.3
        git init -q; git add -A; git commit -qm first";
    let [world, plain] = [(); 2].map(|()| {
        let mut world = World::new().using(&["node", "create-vite"]);
        world.set_env("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z");
        world.set_env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
        world
    });
    let files = |world: &World| world.snapshot("").ignoring_content_of(".git/index");
    // The second time, the repository and the packages are the host's.
    let again = "npm install --no-audit --no-fund semver@7.5.4; npm remove is-odd
        git remote add origin ../there; git mv src lib; git commit -qam second; git gc -q";
    for script in [script, again] {
        plain.host(script).succeeds();
        stage(&world, script);
        world.fusejail(&["apply"]).succeeds();
        files(&world).without("objects").assert_same_as(&files(&plain).without("objects"));
        world.host("git fsck --strict; test -z \"$(git status --porcelain)\"").succeeds();
    }
    assert!(world.exists("node_modules/semver/package.json"));
}

#[test]
fn create_vite_over_existing_work_loses_nothing() {
    let world = World::new().using(&["node", "create-vite"]);
    world.host("mkdir src; echo work > src/thesis.md; echo mine > index.html").succeeds();
    let before = world.snapshot("");
    stage(&world, "create-vite . --overwrite --template vanilla --no-interactive")
        .says("1 deleted");
    world.fusejail(&["diff"]).succeeds().prints("-work");
    world.fusejail(&["apply"]).succeeds();
    assert!(world.exists("package.json") && !world.exists("src/thesis.md"));
    world.fusejail(&["undo"]).succeeds();
    world.snapshot("").assert_same_as(&before);
}
