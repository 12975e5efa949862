//! An editor and a second apply that run meanwhile.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use super::model::{Dice, for_each_seed, scene_for};
use super::*;
use crate::stage::{Direction, Status};

const FILES: usize = 8;

fn name(number: usize) -> String {
    format!("f{number}")
}

/// Changes every file, each in one of the ways that a plan has a step for.
fn changes(dice: &mut Dice, mark: &str) -> Vec<Op> {
    let change = |number| match dice.below(4) {
        0 => Op::Remove(name(number)),
        1 => Op::Replace(name(number), mark.into()),
        _ => Op::Append(name(number), mark.into()),
    };
    (0..FILES).map(change).collect()
}

/// Adds a mark to a file in place, or through a temporary one, as editors do. Says if it could.
fn save(path: &Path, mark: &str, in_place: bool) -> bool {
    if in_place {
        let file = fs::File::options().append(true).open(path);
        return file.and_then(|mut file| file.write_all(mark.as_bytes())).is_ok();
    }
    let (Ok(text), draft) = (fs::read_to_string(path), path.with_extension("swp")) else {
        return false;
    };
    fs::write(&draft, text + mark).and_then(|()| fs::rename(&draft, path)).is_ok()
}

fn named(result: Result<Vec<Change>, Error>) -> BTreeSet<PathBuf> {
    match result {
        Ok(_) => BTreeSet::new(),
        Err(Error::Conflicts(all) | Error::Stuck(all)) => {
            all.into_iter().map(|it| it.path).collect()
        }
        Err(other) => panic!("{other:?}"),
    }
}

fn holds(path: &Path, mark: &str) -> bool {
    fs::read_to_string(path).is_ok_and(|text| text.contains(mark))
}

#[test]
fn a_save_between_any_two_steps_stays_in_the_project() {
    for_each_seed(|dice| {
        let (scene, _) = scene_for(dice);
        scene.on_host(&Vec::from_iter((0..FILES).map(|number| file(&name(number), "old;"))));
        let (ops, direction) =
            (changes(dice, "run;"), dice.pick(&[Direction::Apply, Direction::Undo]));
        if direction == Direction::Undo && dice.below(2) == 0 {
            let store = scene.start_plain();
            ops.iter().for_each(|op| scene.perform(&store, op).unwrap());
            store.finish();
        } else {
            scene.staged(&ops);
            (direction == Direction::Undo).then(|| scene.apply(&[]).unwrap());
        }
        let (mut expected, mut saved, mut steps) = (scene.host(), Vec::new(), 0);
        let moments = Vec::from_iter((0..1 + dice.below(3)).map(|_| dice.below(FILES)));
        let result = scene.act(direction, &Selection::default(), &mut |doing| {
            let (path, mark) =
                (scene.project.join(name(dice.below(FILES))), format!("mine{steps};"));
            if doing == "changing"
                && moments.contains(&steps)
                && save(&path, &mark, dice.below(2) == 0)
            {
                saved.push((path, mark));
            }
            steps += usize::from(doing == "changing");
        });
        let is_refused = matches!(result, Err(Error::Conflicts(_)));
        let except = Vec::from_iter(named(result));
        if is_refused {
            let mut now = scene.host();
            for tree in [&mut now, &mut expected] {
                tree.retain(|name, _| {
                    saved.iter().all(|(path, _)| *path != scene.project.join(name))
                });
            }
            assert_eq!(now, expected);
        }
        if let Some(direction) = { scene.stage().unfinished() }.filter(|_| !except.is_empty()) {
            let except = saved.iter().map(|(path, _)| path.clone()).collect();
            scene.act(direction, &Selection { except, only: Vec::new() }, &mut |_| {}).unwrap();
        }
        assert_ne!(Stage::status_of(&scene.run), Some(Status::Interrupted));
        assert!(saved.iter().all(|(path, mark)| holds(path, mark)), "{saved:?} {:?}", scene.host());
    });
}

#[test]
fn with_an_editor_and_a_second_apply_every_edit_is_in_the_project_or_a_conflict() {
    for_each_seed(|dice| {
        let (first, _) = scene_for(dice);
        first.on_host(&Vec::from_iter((0..FILES).map(|number| file(&name(number), "old;"))));
        let second = Scene { run: first.run.with_file_name("second"), ..first.clone() };
        let appends =
            |mark: &str| Vec::from_iter((0..FILES).map(|n| Op::Append(name(n), mark.into())));
        first.staged(&appends("first;"));
        second.staged(&appends("second;"));
        let (is_changing, is_over) = (AtomicBool::new(false), AtomicBool::new(false));
        let apply = |scene: &Scene| {
            let mut tell = |doing| _ = is_changing.fetch_or(doing == "changing", Relaxed);
            named(scene.act(Direction::Apply, &Selection::default(), &mut tell))
        };
        let edits = dice.below(4);
        let (saved, conflicts) = thread::scope(|threads| {
            let editor = threads.spawn(|| {
                while !is_changing.load(Relaxed) && !is_over.load(Relaxed) {
                    thread::yield_now();
                }
                let edit =
                    |nth| (first.project.join(name(dice.below(FILES))), format!("mine{nth};"));
                Vec::from_iter((0..edits).map(edit).filter(|(path, mark)| save(path, mark, true)))
            });
            let applies = [&first, &second].map(|scene| threads.spawn(|| apply(scene)));
            let conflicts = applies.map(|apply| apply.join());
            is_over.store(true, Relaxed);
            (editor.join().unwrap(), conflicts.map(Result::unwrap))
        });
        assert!(conflicts.iter().any(|named| !named.is_empty()));
        for (named, mark) in conflicts.iter().zip(["first;", "second;"]) {
            assert!(
                !named.is_empty() || (0..FILES).all(|n| holds(&first.project.join(name(n)), mark))
            );
        }
        for (path, mark) in saved {
            assert!(holds(&path, &mark) || conflicts.iter().any(|named| named.contains(&path)));
        }
    });
}
