//! What `apply` and `undo` refuse, and what the store must keep the same.

use fusejail_policy::engine::Reason;

use super::*;
use crate::stage::Problem;

fn project() -> Scene {
    let scene = Scene::new();
    scene.on_host(&[file("notes", "first"), folder("src"), file("src/a", "a"), file("src/b", "b")]);
    scene
}

/// Expects exactly these conflicts of `act`, and that it changes nothing.
#[track_caller]
pub fn refuses(
    scene: &Scene,
    act: impl Fn() -> Result<Vec<Change>, Error>,
    with: &[(&str, Problem)],
) {
    let before = scene.host();
    let Err(Error::Conflicts(conflicts)) = act() else { panic!("there was no conflict") };
    let found = Vec::from_iter(conflicts.into_iter().map(|found| (found.path, found.problem)));
    let expected = with.iter().map(|(path, problem)| (scene.project.join(path), problem.clone()));
    assert_eq!(found, Vec::from_iter(expected));
    assert_eq!(scene.host(), before);
}

#[test]
fn every_change_on_the_host_is_named() {
    let scene = project();
    scene.staged(&[
        Op::Append("notes".into(), "!".into()),
        Op::RemoveAll("src".into()),
        file("new", "1"),
        file("fine", ""),
    ]);
    let notes = scene.project.join("notes");
    let time = fs::metadata(&notes).unwrap().modified().unwrap();
    fs::write(&notes, "FIRST").unwrap();
    fs::File::open(&notes).unwrap().set_modified(time).unwrap();
    scene.on_host(&[file("src/gained", ""), Op::Remove("src/b".into()), file("new", "2")]);
    let expected = [
        ("new", Problem::Appeared),
        ("notes", Problem::Changed),
        ("src/b", Problem::Missing),
        ("src/gained", Problem::Appeared),
    ];
    refuses(&scene, || scene.apply(&[]), &expected);
    scene.apply(&["fine"]).unwrap();
    assert!(scene.project.join("fine").exists());
}

#[test]
fn a_folder_swapped_for_a_link_leads_nowhere() {
    let scene = project();
    scene.staged(&[
        file("src/new", ""),
        Op::Rewrite("src/a".into(), "x".into()),
        Op::Remove("src/b".into()),
    ]);
    scene.on_host(&[rename("src", "elsewhere"), Op::Symlink("src".into(), "elsewhere".into())]);
    refuses(&scene, || scene.apply(&[]), &[("src", Problem::BecameLink)]);
}

#[test]
fn undo_spares_later_work() {
    let scene = project();
    scene.staged(&[
        Op::Append("notes".into(), "!".into()),
        folder("new"),
        file("new/a", ""),
        Op::Remove("src/a".into()),
    ]);
    scene.apply(&[]).unwrap();
    scene.on_host(&[
        Op::Append("notes".into(), "?".into()),
        file("new/mine", ""),
        file("src/a", "again"),
    ]);
    let expected = [
        ("new/mine", Problem::Appeared),
        ("notes", Problem::Changed),
        ("src/a", Problem::Appeared),
    ];
    refuses(&scene, || scene.undo(), &expected);
}

#[test]
fn the_policy_is_asked_again() {
    let scene = project();
    let config = "[core]\n\tbare = false\n";
    scene.on_host(&[folder(".git"), file(".git/config", config), file("id_rsa", "old")]);
    scene.staged(&[
        Op::Replace(".git/config".into(), format!("{config}\tpager = less\n")),
        Op::Remove("id_rsa".into()),
        file(".env", "MADE=here"),
    ]);
    let [runs_later, secret] = [Reason::RunsLater, Reason::SecretName].map(Problem::Refused);
    refuses(&scene, || scene.apply(&[]), &[(".git/config", runs_later), ("id_rsa", secret)]);
    scene.apply(&[".env"]).unwrap();
}

#[test]
fn a_second_process_is_kept_out() {
    let scene = project();
    scene.staged(&[file("new", "")]);
    let _first = scene.stage();
    assert!(matches!(Stage::open(&scene.run), Err(Error::Busy)));
}

#[test]
fn a_replacement_killed_half_way_is_finished() {
    // The first system call with an exchange, the second, and the first without one.
    let exchange = "ln ../../files/0 1; ln $NOTES old; ln -f 1 $NOTES; mv old 1";
    for halfway in ["ln ../../files/0 1", exchange, "ln $NOTES 1"] {
        let scene = project();
        let notes = scene.project.join("notes");
        scene.staged(&[Op::Rewrite("notes".into(), "second".into())]);
        let mut stop = |doing| assert_ne!(doing, "changing");
        let apply = || scene.act(Direction::Apply, &Selection::default(), &mut stop);
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(apply)).unwrap_err();
        let mut shell = std::process::Command::new("sh");
        shell
            .args(["-ec", halfway])
            .env("NOTES", &notes)
            .current_dir(scene.run.join("stage/applied/1"));
        assert!(shell.status().unwrap().success());
        scene.apply(&[]).unwrap();
        assert_eq!(fs::read(&notes).unwrap(), b"second");
        scene.undo().unwrap();
        assert_eq!(fs::read(&notes).unwrap(), b"first");
    }
}

#[test]
fn a_file_counts_as_touched_from_its_first_read() {
    let scene = project();
    let store = scene.start();
    for path in ["notes", "src/a"] {
        scene.at(path, |at| store.open(at, OFlags::RDONLY)).unwrap();
    }
    scene.on_host(&[Op::Append("notes".into(), ", and mine".into())]);
    for op in [Op::Replace("notes".into(), "FIRST".into()), Op::Rewrite("src/a".into(), "A".into())]
    {
        scene.perform(&store, &op).unwrap();
    }
    refuses(&scene, || scene.apply(&[]), &[("notes", Problem::Changed)]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_being_written_is_not_replaced() {
    let scene = project();
    scene.staged(&["notes", "src/a"].map(|path| Op::Rewrite(path.into(), "new".into())));
    let editor = fs::File::options().append(true).open(scene.project.join("src/a")).unwrap();
    refuses(&scene, || scene.apply(&[]), &[("src/a", Problem::InUse)]);
    drop(editor);
    assert_eq!(scene.apply(&[]).unwrap().len(), 2);
}

#[test]
fn a_file_keeps_its_identity_and_its_readers() {
    let scene = project();
    let store = scene.start();
    let (reader, first) = scene.at("src/a", |at| store.open(at, OFlags::RDONLY)).unwrap();
    for op in [Op::Append("src/a".into(), "b".into()), rename("src", "lib"), rename("lib/a", "z")] {
        scene.perform(&store, &op).unwrap();
    }
    assert_eq!(scene.at("z", |at| store.stat(at)).unwrap().id, first.id);
    assert_eq!(io::read_to_string(&*reader.file()).unwrap(), "ab");
}

#[test]
fn a_renamed_folder_is_one_change_and_stays_the_same_folder() {
    let scene = project();
    let id = |path| scene.at(path, |at| HostStore::new().unwrap().stat(at)).unwrap().id;
    let before = id("src");
    scene.staged(&[rename("src", "lib")]);
    assert_eq!(scene.apply(&[]).unwrap().len(), 1);
    assert_eq!(id("lib"), before);
}

#[test]
fn a_staged_file_is_listed_after_the_host_has_removed_its_folder() {
    let scene = project();
    let store = scene.start();
    scene.perform(&store, &file("src/new", "1")).unwrap();
    scene.on_host(&[Op::RemoveAll("src".into())]);
    let stats = scene.at("src", |at| store.stats_in(at).unwrap());
    assert_eq!(scene.at("src/new", |at| stats(at).unwrap().size), 1);
}
