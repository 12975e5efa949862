//! Real generators and builds that need a project's `.env`, under `--secrets selective`.

use crate::harness::{SECRET, World};

const SELECTIVE: &[&str] = &["--secrets", "selective"];

fn world() -> World {
    World::new().using(&["node", "sv", "create-t3-app"])
}

#[test]
#[ignore = "needs generators that only scripts/test-slow installs"]
fn sv_adds_drizzle_at_once_or_through_a_stage() {
    let before = format!("# mail\nPORT=3000\nMAIL_PASSWORD={SECRET}\n");
    let add = "sv add drizzle=database:sqlite+sqlite:libsql --no-install --no-git-check";
    let world = world();
    world.host("sv create . --template minimal --types ts --no-add-ons --no-install").succeeds();
    world.write(".env", &before);
    let untouched = world.snapshot(".");

    let run = world.sh(SELECTIVE, add).succeeds().never_shows("a mask");
    run.says_in_one_line(&["review", ".env", "DATABASE_URL"]).leaks_nothing();
    let confined = world.snapshot(".");
    world.fusejail(&["undo", "--last"]).succeeds();
    world.snapshot(".").assert_same_as(&untouched);

    world.sh(&["--secrets", "selective", "--stage"], add).succeeds();
    assert_eq!(world.read(".env"), before);
    world.fusejail(&["apply"]).succeeds();
    world.snapshot(".").assert_same_as(&confined);
    world.fusejail(&["undo"]).succeeds();

    world.host(add).succeeds();
    confined.assert_same_as(&world.snapshot("."));
}

#[test]
#[ignore = "installs Next.js; run scripts/test-slow"]
fn a_t3_app_pushes_its_schema() {
    let world = world();
    let create = "create-t3-app . --CI --drizzle --dbProvider sqlite --nextAuth --appRouter --noGit \
                  --noInstall && npm install --ignore-scripts --no-audit --legacy-peer-deps";
    world.host(create).timeout(900).succeeds();
    let dotenv = world.read(".env").replace("=\"\"", &format!("=\"{SECRET}\""));
    world.write(".env", &dotenv);
    world.sh(&[], "npm run db:push").timeout(300).fails().says("--secrets selective");
    let run = world.sh(SELECTIVE, "npm run db:push && cat .env").timeout(300).succeeds();
    run.leaks_nothing().never_shows("a mask");
    world.host("sqlite3 db.sqlite .tables").succeeds().prints("post");
    assert_eq!(world.read(".env"), dotenv);
}
