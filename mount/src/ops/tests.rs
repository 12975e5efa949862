//! The operations on real folders, with no kernel between.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use fusejail_policy::Access;
use fusejail_policy::audit::{Log, RunKind, Start};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::{Policy, Setup};
use fusejail_policy::root::Root;
use fusejail_policy::session::Session;
use fusejail_store::HostStore;
use fuser::Errno;
use rustix::fs::{FileType, OFlags, RenameFlags};

use super::{attributes, data, list, lookup, open, rename};
use crate::call::Call;
use crate::error::Result;
use crate::live::answers;
use crate::nodes::TOP;
use crate::{Filesystem, Options};

struct Scene {
    filesystem: Filesystem,
    project: PathBuf,
    _home: tempfile::TempDir,
}

impl Scene {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let (dirs, project) = (Dirs::under(&home).unwrap(), home.join("project"));
        for (name, text) in files {
            fs::create_dir_all(project.join(name).parent().unwrap()).unwrap();
            fs::write(project.join(name), text).unwrap();
        }
        let root = Some(Root::named(&project, Access::Write).unwrap());
        let setup = Setup { project: root, ..Setup::new(dirs.clone()) };
        let (kind, rules) = (RunKind::Run, &setup.session);
        let (audit_only, staged) = (false, false);
        let start =
            Start { kind, command: &[], project: None, package: None, audit_only, staged, rules };
        let log = Log::create(&dirs, start).unwrap();
        let session = Arc::new(Session::new(Policy::new(setup), log, None));
        let host = Arc::new(HostStore::new().unwrap());
        let scratch = fusejail_store::ScratchStore::new(&home, host.clone()).unwrap();
        let filesystem = Filesystem::new(Options { session, host, scratch, asker: None });
        Self { filesystem: filesystem.unwrap(), project, _home: folder }
    }

    fn call(&self) -> Call<'_> {
        Call::new(&self.filesystem.0.core, "test", Default::default())
    }

    fn node(&self, path: &str) -> u64 {
        let step = |at, name| lookup::lookup(&self.call(), at, name).unwrap().file.attr.ino.0;
        self.project.join(path).iter().skip(1).fold(TOP, step)
    }

    fn open(&self, node: u64, flags: OFlags) -> Result<u64> {
        Ok(open::open(&mut self.call(), node, flags)?.handle)
    }

    fn listed(&self, folder: u64) -> Vec<String> {
        let (call, mut names) = (self.call(), Vec::new());
        let listing = list::listing(&call, folder, 0).unwrap();
        let add = |_, name: &OsStr, _: &_| {
            names.push(name.to_str().unwrap().to_owned());
            false
        };
        list::fill(&call, folder, &listing, 2, true, add).unwrap();
        names
    }
}

#[test]
fn appends_through_two_handles_of_a_masked_file_both_land() {
    let scene = Scene::with(&[(".npmrc", "//r.invalid/:_authToken=hunter2hunter2\n")]);
    let handles = [(); 2].map(|()| scene.open(scene.node(".npmrc"), OFlags::WRONLY).unwrap());
    for (handle, line) in handles.into_iter().zip(["a=1\n", "b=2\n"]) {
        data::writable(&scene.call(), handle).unwrap().write(0, line.as_bytes(), true).unwrap();
        fs::write(scene.project.join(".npmrc"), read(&scene, ".npmrc") + "host=1\n").unwrap();
    }
    let expected = "//r.invalid/:_authToken=hunter2hunter2\na=1\nhost=1\nb=2\nhost=1\n";
    assert_eq!(read(&scene, ".npmrc"), expected);
}

fn read(scene: &Scene, name: &str) -> String {
    fs::read_to_string(scene.project.join(name)).unwrap()
}

#[test]
fn hard_links_share_a_node_only_if_they_are_treated_alike() {
    let scene = Scene::with(&[("a", "A=1")]);
    for name in ["b", ".env"] {
        fs::hard_link(scene.project.join("a"), scene.project.join(name)).unwrap();
    }
    assert_eq!(scene.node("a"), scene.node("b"));
    assert!(scene.open(scene.node("b"), OFlags::RDONLY).is_ok());
    assert_eq!(scene.open(scene.node(".env"), OFlags::RDONLY).unwrap_err().errno(), Errno::EACCES);
}

#[test]
fn a_renamed_folder_takes_its_nodes_along() {
    let scene = Scene::with(&[("old/f", "x")]);
    let (top, file) = (scene.node(""), scene.node("old/f"));
    let (from, to) = ((top, "old".as_ref()), (top, "new".as_ref()));
    rename::rename(&mut scene.call(), from, to, RenameFlags::empty()).unwrap();
    assert_eq!(scene.call().named(file).unwrap().path, scene.project.join("new/f"));
    assert_eq!(scene.listed(top), ["new"]);
}

#[test]
fn a_replaced_file_is_stale_but_for_those_who_have_it_open() {
    let scene = Scene::with(&[("f", "old"), ("g", "newer")]);
    let node = scene.node("f");
    let handle = scene.open(node, OFlags::RDONLY).unwrap();
    fs::rename(scene.project.join("g"), scene.project.join("f")).unwrap();
    assert_eq!(scene.open(node, OFlags::RDONLY).unwrap_err().errno(), Errno::ESTALE);
    assert_eq!(attributes::attributes(&scene.call(), node).unwrap().attr.size, 3);
    open::release(&scene.call(), handle);
    assert!(attributes::attributes(&scene.call(), node).is_err());
}

#[test]
fn a_node_lives_until_every_lookup_is_forgotten() {
    let scene = Scene::with(&[("d/f", "")]);
    let ([file, _], folder) = ([(); 2].map(|()| scene.node("d/f")), scene.node("d"));
    let forget = |node, count| scene.call().nodes.lock().forget(node, count);
    forget(file, 1);
    assert!(scene.call().named(file).is_ok());
    forget(folder, 3);
    assert!(scene.call().named(file).is_err(), "it has lost its folder");
    forget(file, 1);
    assert!(scene.call().nodes.lock().get(file).is_none());
}

#[test]
fn a_replayed_removal_never_empties_a_file_that_can_be_read() {
    let scene = Scene::with(&[("open", "text"), ("named", "text"), ("nameless", "text")]);
    let names = ["open", "named", "nameless"];
    let nodes @ [open, named, nameless] = names.map(|name| scene.node(name));
    scene.open(open, OFlags::RDONLY).unwrap();
    let shift = |from: &str, to: &str| {
        for path in names.map(|name| scene.project.join(name)) {
            fs::rename(path.with_extension(from), path.with_extension(to)).unwrap();
        }
    };
    shift("", "away");
    assert_eq!([scene.node("open"), scene.node("nameless")], [0, 0]);
    let [of_open, of_named, of_nameless] = nodes.map(|node| {
        answers::stand_in(&mut scene.call(), Some(node), FileType::RegularFile).file.attr
    });
    shift("away", "");
    assert_eq!((of_open.ino.0, of_open.size), (open, 4));
    assert_ne!(of_named.ino.0, named);
    // Those who watch it hear of its end, and the file that came back is another node.
    assert_eq!(of_nameless.ino.0, nameless);
    assert_ne!(scene.node("nameless"), nameless);
}
