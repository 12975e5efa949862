//! Random operations of a plain run, and taking them back.

use std::time::{Duration, SystemTime};

use super::model::{Dice, for_each_seed, scene_for};
use super::*;
use crate::stage::kept::{self, MOST_BYTES, MOST_DAYS};
use crate::stage::{Direction, Problem, Status};

/// Builds a random tree, runs random operations on it, and gives the tree before and after.
fn play(scene: &Scene, dice: &mut Dice, links: bool, is_killed: bool) -> (Picture, Picture) {
    let (plain, host) = (Scene::new(), HostStore::new().unwrap());
    for _ in 0..30 {
        let op = dice.op(&plain.host(), true, links);
        assert_eq!(plain.perform(&host, &op).is_ok(), scene.perform(&host, &op).is_ok());
    }
    let (before, store) = (scene.host(), scene.start_plain());
    for _ in 0..5 + dice.below(40) {
        let op = dice.op(&plain.host(), false, links);
        println!("{op:?}");
        let code = |result: io::Result<()>| result.map_err(|error| error.kind());
        assert_eq!(
            code(scene.perform(&store, &op)).is_ok(),
            code(plain.perform(&host, &op)).is_ok()
        );
        let expected = plain.host();
        assert_eq!(scene.picture(&store), expected, "after {op:?}");
        assert_eq!(scene.link_counts(&store, &expected), plain.link_counts(&host, &expected));
    }
    if !is_killed {
        store.finish();
    }
    (before, plain.host())
}

fn plain_run(scene: &Scene, ops: &[Op]) -> kept::Outcome {
    let store = scene.start_plain();
    ops.iter().for_each(|op| scene.perform(&store, op).unwrap());
    store.finish()
}

fn has_changes(scene: &Scene) -> bool {
    Stage::open(&scene.run).unwrap().is_some()
}

#[test]
fn undoing_gives_the_first_tree_and_applying_the_second_also_after_a_kill() {
    for_each_seed(|dice| {
        let ((scene, links), is_killed) = (scene_for(dice), dice.below(3) == 0);
        let (before, after) = play(&scene, dice, links, is_killed);
        if !has_changes(&scene) {
            return assert_eq!(before, after);
        }
        for _ in 0..2 {
            scene.undo().unwrap();
            assert_eq!(scene.host(), before);
            assert_eq!(Stage::status_of(&scene.run), Some(Status::Pending));
            scene.apply(&[]).unwrap();
            assert_eq!(scene.host(), after);
        }
    });
}

#[test]
fn any_parts_can_be_undone_and_applied_in_any_order() {
    for_each_seed(|dice| {
        let ((scene, links), is_staged) = (scene_for(dice), dice.below(2) == 0);
        let (before, after) = match is_staged {
            true => super::model::play(&scene, dice, links),
            false => play(&scene, dice, links, false),
        };
        if before == after || is_staged && scene.apply(&[]).unwrap().is_empty() {
            return;
        }
        let paths =
            Vec::from_iter(after.keys().chain(before.keys()).filter(|path| !path.is_empty()));
        for _ in 0..10 {
            let (path, direction) =
                (dice.pick(&paths), dice.pick(&[Direction::Undo, Direction::Apply]));
            let (named, excepts, now) =
                (vec![scene.project.join(path)], dice.below(3) == 0, scene.host());
            let chosen = match excepts {
                true => Selection { except: named, ..Selection::default() },
                false => Selection { only: named, ..Selection::default() },
            };
            println!("{direction:?} {chosen:?}");
            match scene.act(direction, &chosen, &mut |_| {}) {
                Ok(_) => {}
                Err(Error::Failed(cause)) if cause.to_string().contains("hard link") => return,
                Err(Error::Tied { .. } | Error::NothingAt(_)) => assert_eq!(scene.host(), now),
                Err(other) => panic!("{other:?}"),
            }
        }
        scene.apply(&[]).unwrap();
        assert_eq!(scene.host(), after);
        while scene.stage().can(Direction::Undo) {
            assert!(!scene.undo().unwrap().is_empty());
        }
        assert_eq!(scene.host(), before);
    });
}

#[test]
fn what_the_user_does_during_or_after_the_run_is_a_conflict() {
    let scene = Scene::new();
    scene.on_host(&[file("during", "old"), file("after", "old"), file("calm", "old")]);
    let store = scene.start_plain();
    let rewrite = |path: &str, text: &str| Op::Rewrite(path.into(), text.into());
    for op in [rewrite("during", "1"), rewrite("after", "1"), rewrite("calm", "1"), folder("new")] {
        scene.perform(&store, &op).unwrap();
    }
    scene.on_host(&[rewrite("during", "mine"), file("new/mine", "")]);
    assert_eq!(store.finish().overwritten.len(), 3);
    scene.on_host(&[rewrite("after", "2")]);
    let changed = ["after", "during", "new/mine"];
    conflicts::refuses(&scene, || scene.undo(), &changed.map(|path| (path, Problem::Changed)));
    let except = changed.map(|path| scene.project.join(path)).into();
    scene.act(Direction::Undo, &Selection { except, only: Vec::new() }, &mut |_| {}).unwrap();
    let read = |path| fs::read_to_string(scene.project.join(path)).unwrap();
    assert_eq!(["calm", "during", "after", "new/mine"].map(read), ["old", "mine", "2", ""]);
}

#[test]
fn an_edit_between_two_of_the_runs_is_a_conflict() {
    let scene = Scene::new();
    scene.on_host(&[file("a", "old"), file("b", "old")]);
    let store = scene.start_plain();
    let append = |path: &str| Op::Append(path.into(), "+".into());
    let run = |ops: &[Op]| ops.iter().for_each(|op| scene.perform(&store, op).unwrap());
    run(&[append("a"), append("b"), file("c", ""), file("calm", "")]);
    scene.on_host(&[append("a"), append("b"), Op::Replace("c".into(), "mine".into())]);
    run(&[append("a"), file("draft", ""), rename("draft", "b"), append("c"), append("calm")]);
    store.finish();
    conflicts::refuses(&scene, || scene.undo(), &["a", "b", "c"].map(|it| (it, Problem::Changed)));
}

#[test]
fn a_run_that_leaves_things_as_they_were_keeps_nothing() {
    let scene = Scene::new();
    scene.on_host(&[file("a", "same")]);
    let ops = [Op::Rewrite("a".into(), "same".into()), file("t", ""), Op::Remove("t".into())];
    assert!(!plain_run(&scene, &ops).can_undo);
    assert_eq!(fs::read_dir(&scene.run).unwrap().count(), 0);
}

#[test]
fn a_kept_file_that_is_missing_is_refused_before_any_change() {
    let scene = Scene::new();
    scene.on_host(&[file("a", "text")]);
    plain_run(&scene, &[Op::Remove("a".into()), file("b", "")]);
    fs::write(scene.run.join("kept/files/0"), "").unwrap();
    assert!(
        matches!(scene.undo(), Err(Error::Failed(cause)) if cause.to_string().contains("damaged"))
    );
    assert!(scene.project.join("b").exists());
}

#[test]
fn the_oldest_go_past_the_size_and_the_age_but_no_stage_does() {
    let mut scene = Scene::new();
    let runs = scene.run.parent().unwrap().to_owned();
    let day = Duration::from_secs(24 * 3600);
    let half = MOST_BYTES / 2 - 1;
    let all =
        [("ancient", MOST_DAYS + 1, 1), ("old", 3, half), ("middle", 2, half), ("new", 1, half)];
    for (name, days, bytes) in all {
        scene.run = runs.join(name);
        fs::create_dir(&scene.run).unwrap();
        plain_run(&scene, &[file(name, "")]);
        let entry = runs.with_file_name("undoable").join(name);
        fs::write(&entry, bytes.to_string()).unwrap();
        fs::File::open(entry).unwrap().set_modified(SystemTime::now() - day * days as u32).unwrap();
        kept::expire(&runs);
        assert_eq!(Stage::is_kept(&scene.run), name != "ancient");
    }
    scene.run = runs.join("staged");
    scene.staged(&[file("staged", "")]);
    scene.apply(&[]).unwrap();
    kept::expire(&runs);
    let has_changes = |name| Stage::status_of(&runs.join(name)).is_some();
    assert_eq!(["old", "middle", "new", "staged"].map(has_changes), [false, true, true, true]);
    assert_eq!(kept::why_unkept(&runs.join("old")).unwrap(), "newer runs needed the room");
}
