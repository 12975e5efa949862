//! Real tools in existing projects, where a run could end well and leave a different project.

use super::leads_with;
use crate::harness::World;

#[test]
fn pnpm_in_a_workspace() {
    let world = World::new().using(&["node", "pnpm"]);
    world.write("pnpm-workspace.yaml", "packages: ['apps/*']\n");
    world.write("package.json", r#"{"name": "top", "private": true}"#);
    for name in ["web", "api"] {
        world.write(format!("apps/{name}/package.json"), format!(r#"{{"name": "{name}"}}"#));
    }
    let add = ["pnpm", "add", "ms@2.1.3"];
    leads_with(world.run(&[], &add).dir("apps/api").succeeds(), "allow with --workspace");
    world.run(&["--workspace"], &add).dir("apps/web").succeeds();
    assert!(world.read("pnpm-lock.yaml").contains("apps/web"));
    assert!(!world.exists("apps/web/pnpm-lock.yaml"));
    world.host("node -e 'require(\"ms\")'").dir("apps/web").succeeds();
}

#[test]
fn uv_below_a_project() {
    let world = World::new().using(&["uv"]);
    world.host("uv init -q; mkdir libs").succeeds();
    let outcome = world.run(&["--project", "bar"], &["uv", "init", "bar"]).dir("libs").succeeds();
    leads_with(outcome, "allow with --workspace").never_shows("--read");
    world.run(&["--project", "foo", "--workspace"], &["uv", "init", "foo"]).dir("libs").succeeds();
    assert!(world.read("pyproject.toml").contains("libs/foo") && !world.exists("libs/foo/.git"));
}

/// `add` installs into the home, and `using` needs that.
fn needs_the_kept_home(world: &World, add: &[&str], using: &[&str]) {
    world.host("cp -a . ../outside").succeeds();
    leads_with(world.run(&[], add).dir("../outside").succeeds(), "keep with --keep-home");
    world.run(&[], using).dir("../outside").fails();
    leads_with(world.run(&["--keep-home"], add).succeeds(), "works only in the jail");
    world.run(&["--keep-home"], using).succeeds().never_shows("only in the jail");
}

#[test]
fn yarn_4() {
    let mut world = World::new().using(&["node", "yarn-4"]);
    let registry = world.host("npm config get registry").succeeds().stdout;
    world.set_env("YARN_NPM_REGISTRY_SERVER", registry.trim().trim_end_matches('/'));
    world.write("package.json", r#"{"name": "app"}"#);
    needs_the_kept_home(
        &world,
        &["yarn", "add", "ms@2.1.3"],
        &["yarn", "node", "-e", "require('ms')"],
    );
}

#[test]
#[ignore = "slow; run scripts/test-slow"]
fn poetry() {
    let world = World::new().using(&["poetry"]);
    world.host("poetry init -n -q --name app").succeeds();
    let using =
        ["poetry", "run", "python", "-c", "import idna; assert 'virtualenvs' in idna.__file__"];
    needs_the_kept_home(&world, &["poetry", "add", "idna==3.10"], &using);
}
