//! Random operations on a stage, compared with the same on a plain folder.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::*;
use crate::stage::Status;

/// How many seeds each test tries, unless `STAGE_SEEDS` asks for more.
const SEEDS: u64 = 40;

pub struct Dice(u64);

impl Dice {
    /// SplitMix64.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    pub fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())].clone()
    }

    /// An operation on names in the folders of `tree`. Many will fail, which is compared too.
    pub fn op(&mut self, tree: &Picture, builds: bool, links: bool) -> Op {
        let folders = Vec::from_iter(tree.iter().filter(|(_, line)| line.contains(" \"/\" ")));
        let mut path = || {
            let name = self.pick(&["a", "b", "c", "d"]);
            Path::new(self.pick(&folders).0).join(name).display().to_string()
        };
        let (mut one, other) = (path(), path());
        let kind = self.below(if builds { 7 } else { 22 });
        if kind >= 6 && tree.len() > 1 {
            one = tree.keys().nth(1 + self.below(tree.len() - 1)).unwrap().clone();
        }
        let is_folder = folders.iter().any(|(path, _)| **path == one);
        let is_file = !is_folder && tree.get(&one).is_some_and(|line| !line.contains("->"));
        let text = self.below(1000).to_string();
        match kind {
            0..=2 => Op::Create(one, text),
            3 | 4 => Op::Folder(one),
            5 => Op::Symlink(one, text),
            6 if links => Op::Link(one, other),
            6..=8 if is_file => Op::Append(one, text),
            9 if is_file => Op::Rewrite(one, text),
            10 => Op::Replace(one, text),
            11 => Op::Remove(one),
            12 => Op::RemoveFolder(one),
            13 => Op::RemoveAll(one),
            14 if is_folder => Op::Mode(one, self.pick(&[0o755, 0o700, 0o555])),
            14 => Op::Mode(one, self.pick(&[0o644, 0o755, 0o444])),
            15 if links => Op::Xattr(one, text),
            16 => Op::Rename(one, other, RenameFlags::EXCHANGE),
            17 => Op::Rename(one, other, RenameFlags::NOREPLACE),
            _ => Op::Rename(one, other, RenameFlags::empty()),
        }
    }
}

/// Stages random operations on a random tree. Gives the tree before, and as a plain folder has it after.
pub fn play(scene: &Scene, dice: &mut Dice, links: bool) -> (Picture, Picture) {
    let (plain, host) = (Scene::new(), HostStore::new().unwrap());
    for _ in 0..30 {
        let op = dice.op(&plain.host(), true, links);
        assert_eq!(plain.perform(&host, &op).is_ok(), scene.perform(&host, &op).is_ok());
    }
    let (before, store) = (scene.host(), scene.start());
    let mut expected = before.clone();
    for _ in 0..5 + dice.below(40) {
        let op = dice.op(&expected, false, links);
        println!("{op:?}");
        let code = |result: io::Result<()>| result.map_err(|error| error.raw_os_error());
        let (staged, real) = (code(scene.perform(&store, &op)), code(plain.perform(&host, &op)));
        // Where several refusals apply to an ordinary user, any of them will do.
        if ![staged, real].contains(&Err(Some(libc::EACCES))) || staged.is_ok() || real.is_ok() {
            assert_eq!(staged, real, "{op:?}");
        }
        expected = plain.host();
        assert_eq!(scene.picture(&store), expected, "after {op:?}");
        assert_eq!(scene.link_counts(&store, &expected), plain.link_counts(&host, &expected));
    }
    assert_eq!(scene.host(), before);
    (before, expected)
}

pub fn for_each_seed(test: impl Fn(&mut Dice)) {
    for seed in 0..std::env::var("STAGE_SEEDS").map_or(SEEDS, |count| count.parse().unwrap()) {
        println!("seed {seed}");
        test(&mut Dice(seed));
    }
}

/// A scene whose stage is in memory, and so on another disk. An undo there restores copies, which
/// cannot be linked to files that stayed, so it is played without hard links.
fn on_two_disks() -> Scene {
    let scene = Scene::with_state_in(Path::new("/dev/shm"));
    let disk = |path| std::os::unix::fs::MetadataExt::dev(&fs::metadata(path).unwrap());
    assert_ne!(disk(&scene.run), disk(&scene.project));
    scene
}

pub fn scene_for(dice: &mut Dice) -> (Scene, bool) {
    let is_one_disk = !cfg!(target_os = "linux") || dice.below(2) == 0;
    (if is_one_disk { Scene::new() } else { on_two_disks() }, is_one_disk)
}

#[test]
fn applying_gives_the_plain_tree_and_undoing_the_first() {
    for_each_seed(|dice| {
        let (scene, links) = scene_for(dice);
        let (before, after) = play(&scene, dice, links);
        if scene.apply(&[]).unwrap().is_empty() {
            return assert_eq!(before, after);
        }
        assert_eq!(scene.host(), after);
        assert_eq!(Stage::status_of(&scene.run), Some(Status::Applied));
        scene.undo().unwrap();
        assert_eq!(scene.host(), before);
        scene.apply(&[]).unwrap();
        assert_eq!(scene.host(), after);
    });
}

#[test]
fn applying_in_parts_gives_the_same() {
    for_each_seed(|dice| {
        let (scene, links) = scene_for(dice);
        let (before, after) = play(&scene, dice, links);
        let paths =
            Vec::from_iter(after.keys().chain(before.keys()).filter(|path| !path.is_empty()));
        let mut history = vec![before.clone()];
        for _ in 0..8 {
            let only = dice.pick(&paths);
            match scene.apply(&[only]) {
                Ok(made) => history.extend((!made.is_empty()).then(|| scene.host())),
                Err(Error::Tied { .. } | Error::NothingAt(_)) => {}
                Err(other) => panic!("only {only}: {other:?}"),
            }
            assert_eq!(Some(&scene.host()), history.last());
        }
        if scene.apply(&[]).unwrap().is_empty() {
            history.pop();
        }
        assert_eq!(scene.host(), after);
        for earlier in history.iter().rev() {
            scene.undo().unwrap();
            assert_eq!(&scene.host(), earlier);
        }
    });
}

#[test]
fn an_apply_or_undo_stopped_anywhere_can_be_finished_or_turned_around() {
    for_each_seed(|dice| {
        let (scene, links) = scene_for(dice);
        let (before, after) = play(&scene, dice, links);
        if scene.stage().changes(Direction::Apply).unwrap().is_empty() {
            return;
        }
        for _ in 0..12 {
            let (mut left, applies) = (dice.below(25), dice.below(3) > 0);
            let mut stop = |doing| {
                if ["changing", "copying", ""].contains(&doing) {
                    left = left.checked_sub(1).unwrap_or_else(|| resume_unwind(Box::new(())));
                }
            };
            let direction = if applies { Direction::Apply } else { Direction::Undo };
            let act = || scene.act(direction, &Selection::default(), &mut stop);
            let ended = catch_unwind(AssertUnwindSafe(act));
            if let Ok(result) = ended {
                result.unwrap();
                assert_eq!(&scene.host(), if applies { &after } else { &before });
            }
        }
        scene.apply(&[]).unwrap();
        assert_eq!(scene.host(), after);
        scene.undo().unwrap();
        assert_eq!(scene.host(), before);
    });
}
