//! The host's changes reach watchers in the jail.

use super::ways;
use crate::harness::{Running, World, eventually, tool};

fn watch(world: &World, flags: &[&str], paths: &[&str]) -> Running {
    let mut run =
        world.run(flags, &["python3", "-c", include_str!("watch.py")]).args(paths).spawn();
    run.expect("ready\n");
    run
}

#[test]
fn each_kind_of_change_raises_its_event_and_leaves_no_trace() {
    for (world, flags) in ways() {
        world.host("mkdir src; echo 1 > src/a; echo 1 > src/saved; echo 1 > src/unseen").succeeds();
        let mut run = watch(&world, flags, &[".", "src", "src/saved"]);
        for (change, events) in [
            ("echo 2 >> src/a", &["modify src/a", "close src/a"][..]),
            ("chmod 600 src/a", &["attrib src/a"]),
            ("echo 1 > src/new", &["create src/new", "modify src/new"]),
            ("mv src/new moved", &["from src/new", "to moved"]),
            ("rm src/unseen", &["delete src/unseen"]),
            ("echo 2 > src/tmp; mv src/tmp src/saved", &["to src/saved", "gone src/saved"]),
            ("mkdir d", &["create d"]),
            ("ln -s d l", &["create l"]),
            ("mv src lib", &["from src", "to lib"]),
            ("rm lib/a", &["delete src/a"]),
            ("rmdir d", &["delete d"]),
        ] {
            world.host(change).succeeds();
            events.iter().for_each(|event| _ = run.expect(&format!("{event}\n")));
        }
        let before = world.snapshot("lib");
        world.write("end", "");
        run.wait().exited(0).was_denied_nothing();
        assert!(before == world.snapshot("lib") && world.read("lib/saved") == "2\n");
        assert!(world.exists("moved") && world.exists("l") && !world.exists("src"));
        world.fusejail(&["log"]).succeeds().never_shows("moved").never_shows("unseen");
    }
}

#[test]
fn a_name_that_is_known_to_be_gone_still_raises_its_event() {
    let looking = "import os, threading, time
def look():
    while True: os.path.exists('tmp'); time.sleep(0.0005)
threading.Thread(target=look, daemon=True).start()\n";
    let world = World::new();
    let code = [looking, include_str!("watch.py")].concat();
    let mut run = world.run(&[], &["python3", "-c", &code, "."]).spawn();
    run.expect("ready\n");
    for _ in 0..10 {
        for (change, event) in [("mv tmp saved", "to saved\n"), ("rm tmp", "delete tmp\n")] {
            world.write("tmp", "new");
            run.expect("create tmp\n");
            world.host(change).succeeds();
            run.expect(event);
        }
    }
    world.write("end", "");
    run.wait().exited(0);
}

#[test]
fn nothing_is_told_of_a_hidden_name_and_the_runs_own_changes_are_told_once() {
    let world = World::new();
    world.write("denied/old", "");
    let mut run = watch(&world, &["--deny", "denied"], &[".", "..", "denied"]);
    world.host("touch ../hidden denied/hidden; mv ../hidden shown; touch last").succeeds();
    run.expect("create last\n");
    world.write("end", "");
    run.wait().exited(0).prints(" shown\n").never_shows("hidden");

    let script = r#"python3 -c "$0" . | { read ready; mkdir own; echo made; cat; }"#;
    let mut run = world.run(&[], &["sh", "-c", script, include_str!("watch.py")]).spawn();
    run.expect("made\n");
    world.write("end", "");
    run.wait().exited(0).prints_exactly("made\ncreate own\n");
}

#[test]
fn a_working_folder_outlives_being_renamed_or_made_anew() {
    let world = World::new();
    world.write("a/f", "one\n");
    let script = "cd a; cat f; until test -e ../b/f; do sleep 0.02; done
        until grep -q two f 2>/dev/null; do sleep 0.02; done; echo followed; cd ..
        until test -e b/g; do sleep 0.02; done; echo x > b/h; ls b";
    let mut run = world.sh(&[], script).spawn();
    run.expect("one\n");
    world.host("mv a b; echo two > b/f").succeeds();
    run.expect("followed\n");
    world.host("rm -r b; mkdir b; touch b/g").succeeds();
    run.wait().exited(0).prints("g\nh\n");
}

#[test]
fn real_watchers_reload_after_a_write_and_after_a_save_by_rename() {
    // Each prints, in its own way, what `version.js` exports.
    let serve = "import { createServer } from 'vite';
        const server = await createServer({ server: { middlewareMode: true, ws: false } });
        const show = async () => console.log((await server.ssrLoadModule('/version.js')).default);
        server.watcher.on('all', () => setTimeout(show, 100));
        await show();";
    let watchers: [&[&str]; 4] = [
        &["node", "--watch", "main.js"],
        &["node", "serve.js"],
        &["tsc", "--watch", "--noEmit", "--checkJs", "--lib", "es5", "version.js"],
        &["vitest", "--watch", "--globals"],
    ];
    for (watcher, flags) in watchers.into_iter().flat_map(|it| [(it, &[][..]), (it, &["--stage"])])
    {
        let world = World::new().using(&["node", "watchers"]);
        let (import, modules) =
            ("import version from './version.js';", tool("vite").join("lib/node_modules"));
        world.symlink(&modules, "node_modules");
        world.write("package.json", r#"{"type": "module"}"#);
        world.write("serve.js", serve.replace("server: {", "cacheDir: '/tmp/vite', server: {"));
        world.write("main.js", format!("{import} console.log(version)"));
        world.write("a.test.js", format!("{import} test('a', () => console.log(version))"));
        let save = |name: &str, word: &str| {
            world.write(
                name,
                format!("/** @type {{''}} */ const it = 'is-{word}'; export default it"),
            );
            std::fs::rename(world.path(name), world.path("version.js")).unwrap();
        };
        save("version.js", "first");
        let flags = [flags, &["--read", modules.to_str().unwrap()]].concat();
        let mut running = world.run(&flags, watcher).spawn();
        running.expect("is-first");
        for (name, word) in [("version.js", "written"), ("saving", "renamed")] {
            // A tool says nothing when it starts to watch, so the save is repeated.
            eventually(&format!("{} shows that it was {word}", watcher[0]), || {
                save(name, word);
                std::thread::sleep(std::time::Duration::from_millis(700));
                running.so_far().contains(word)
            });
        }
    }
}
