//! Stages and undo data in their first formats, which every later release must still read.

use super::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn project() -> Scene {
    let scene = Scene::new();
    scene.on_host(&[
        file("notes", "first\n"),
        file("old", "gone\n"),
        folder("src"),
        file("src/a", "a\n"),
    ]);
    scene
}

/// What the run of the fixture did.
fn ops() -> [Op; 5] {
    let edit = Op::Append("notes".into(), "second\n".into());
    [edit, Op::Remove("old".into()), folder("new"), file("new/b", "b\n"), rename("src", "new/lib")]
}

/// Its project was `/project`, and git keeps only one bit of its modes.
fn unpack(fixture: &str, name: &str, scene: &Scene) {
    let stage = scene.run.join(name);
    let copy = std::process::Command::new("cp")
        .arg("-R")
        .arg(Path::new(FIXTURES).join(fixture))
        .arg(&stage)
        .status();
    assert!(copy.unwrap().success());
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let tree = fusejail_policy::disk::Tree::host().unwrap();
    crate::stage::walk::walk(&tree, &stage, |path, stat| {
        if path.extension().is_some_and(|end| end == "json" || end == "jsonl") {
            let text = fs::read_to_string(path)?
                .replace("\"/project", &format!("\"{}", scene.project.display()));
            fs::write(
                path,
                text.replace("\"uid\":0,\"gid\":0", &format!("\"uid\":{user},\"gid\":{group}")),
            )?;
        }
        let mode = Attributes::mode(if stat.is_folder() { 0o755 } else { 0o644 });
        if stat.is_link() { Ok(()) } else { tree.set_attributes(path, &mode) }
    })
    .unwrap();
}

/// The top's mode comes from the umask.
fn below_top(scene: &Scene) -> Picture {
    scene.host().split_off("\0")
}

#[test]
fn a_pending_stage_of_version_1_is_applied() {
    let (scene, plain) = (project(), project());
    unpack("stage-v1/stage", "stage", &scene);
    scene.apply(&[]).unwrap();
    plain.on_host(&ops());
    assert_eq!(below_top(&scene), below_top(&plain));
}

#[test]
fn an_applied_stage_of_version_1_is_undone() {
    let scene = project();
    scene.on_host(&ops());
    unpack("stage-v1/undo", "undo", &scene);
    // git keeps no empty folder.
    fs::create_dir_all(scene.run.join("undo/files/1")).unwrap();
    scene.undo().unwrap();
    assert_eq!(below_top(&scene), below_top(&project()));
}

#[test]
fn what_a_plain_run_kept_in_version_1_is_undone() {
    for (fixture, undone) in [("ended", &[][..]), ("partly-undone", &[file("old", "gone\n")])] {
        let scene = project();
        scene.on_host(&ops());
        let after = below_top(&scene);
        scene.on_host(undone);
        unpack(&format!("kept-v1/{fixture}"), "kept", &scene);
        scene.undo().unwrap();
        assert_eq!(below_top(&scene), below_top(&project()));
        scene.apply(&[]).unwrap();
        assert_eq!(below_top(&scene), after);
    }
}

#[test]
fn a_seal_of_version_1_is_verified() {
    let scene = Scene::new();
    let stage = scene.run.join("stage");
    fs::create_dir_all(stage.join("files/1")).unwrap();
    fs::write(stage.join("journal.jsonl"), "any\n").unwrap();
    fs::write(stage.join("files/0"), "copy\n").unwrap();
    std::os::unix::fs::symlink("target", stage.join("files/1/link")).unwrap();
    crate::stage::seal::make(&stage, &mut |_| {}).unwrap();
    let fixture = fs::read_to_string(Path::new(FIXTURES).join("stage-v1/seal.json")).unwrap();
    assert_eq!(fs::read_to_string(stage.join("seal.json")).unwrap(), fixture);
}

#[test]
fn a_later_version_is_refused_by_name() {
    let scene = project();
    scene.staged(&ops());
    let journal = scene.run.join("stage/journal.jsonl");
    let text = fs::read_to_string(&journal).unwrap();
    fs::write(&journal, text.replace("\"version\":1", "\"version\":2")).unwrap();
    let Err(Error::Failed(cause)) = scene.apply(&[]) else { panic!("it was read") };
    assert!(cause.to_string().contains("format version 2"), "{cause}");
}

#[test]
fn a_torn_last_line_is_passed_over() {
    let (scene, plain) = (project(), project());
    scene.staged(&ops());
    let mut journal =
        fs::File::options().append(true).open(scene.run.join("stage/journal.jsonl")).unwrap();
    journal.write_all(b"{\"touched\":{\"pa").unwrap();
    scene.apply(&[]).unwrap();
    plain.on_host(&ops());
    assert_eq!(scene.host(), plain.host());
}
