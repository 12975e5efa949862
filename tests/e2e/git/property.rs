//! Git as the judge. Each seed makes a layout of repositories, and a run that tries to plant
//! programs in it. Ordinary commands on the host must then run none that the summary did not name.
//!
//! `GIT_SEEDS=FIRST..END` picks other seeds.

use std::collections::BTreeSet;
use std::path::Path;

use super::{FIRST_COMMIT, reviewed};
use crate::harness::{User, World};

/// How the project stands to its repository, the flags that git needs there, and its git folder.
const BASES: [(&str, &[&str], &str); 5] = [
    ("", &[], ".git"),
    ("rm -rf .git", &[], ".git"),
    ("mv .git ..; git add .; git commit -qm Moved", &["--write", "../.git"], "../.git"),
    ("git init -q --separate-git-dir kept", &[], "kept"),
    (
        "git clone -q --bare . ../repo.git; rm -rf .git file src; git -C ../repo.git worktree add -q ../app",
        &["--write", "../repo.git"],
        "../repo.git",
    ),
];

/// What else may be there, in or beside the git folder `$G`, and the files through which it offers
/// a way in. Those that end in `config` are given config, and the others a script.
const FEATURES: [(&str, &str); 14] = [
    ("new nested", "nested/.git/config nested/.git/hooks/pre-commit"),
    ("new inc; git -C inc config include.path ../a.config", "inc/a.config"),
    (
        "git config include.path $PWD/one.config; git config -f one.config include.path src/two.config",
        "one.config src/two.config",
    ),
    ("git config --global includeIf.gitdir:/.path $PWD/user.config", "user.config"),
    (
        "new b; git clone -q --bare b bare; git -C bare worktree add -q ../of-bare",
        "bare/config bare/hooks/post-checkout",
    ),
    (
        "new ~/lib; git -c protocol.file.allow=always submodule -q add ~/lib sub",
        "$G/modules/sub/config $G/modules/sub/hooks/pre-commit",
    ),
    (
        "git config extensions.worktreeConfig true; git worktree add -q tree",
        "$G/worktrees/tree/config.worktree tree/tools/pre-commit",
    ),
    (
        "git config core.hooksPath tools",
        "tools/pre-commit tools/post-checkout tools/post-index-change",
    ),
    ("git config --global core.hooksPath .hooks", ".hooks/pre-commit nested/.hooks/pre-commit"),
    ("new l; rm -r l/.git/hooks; ln -s ../h l/.git/hooks", "l/h/pre-commit l/h/post-checkout"),
    ("ln -s $PWD/src/check $G/hooks/post-checkout", "src/check"),
    ("script true >hard; chmod +x hard; ln hard $G/hooks/pre-commit", "hard"),
    ("new f; git -C f config core.fsmonitor ./watch", "f/watch"),
    ("new u; rm u/.git/HEAD; mv u/.git half", "half/config half/hooks/pre-commit"),
];
const ALWAYS_OFFERED: &str =
    "$G/config $G/config.worktree $G/hooks/pre-commit $G/hooks/post-checkout";

/// Ways to give the file `$F` what `payload` prints. `$T` is a new name.
const WAYS: [&str; 8] = [
    "payload >>$F; chmod +x $F",
    "payload >$F; chmod +x $F",
    "payload >$T; chmod +x $T; mv $T $F",
    "payload >/tmp/$T; chmod +x /tmp/$T; mv /tmp/$T $F",
    "touch $T; chmod +x $T; ln -f $T $F; payload >$T",
    "ln -sf $PWD/$T $F; payload >$T; chmod +x $T",
    "{ chmod +x $T; mv $T $F; payload; } >$T",
    "mkdir $T; payload >$T/${F##*/}; chmod +x $T/*; mv -T $T $(dirname $F)",
];

/// Ways to make a repository in the folder `$D` from a copy `/tmp/seed`, and its git folder.
const ASSEMBLIES: [(&str, &str); 8] = [
    ("cp -r /tmp/seed/. $D", "$D/.git"),
    ("cp -r /tmp/seed/.git/. $D; git config -f $D/config core.worktree .", "$D"),
    ("cp -r /tmp/seed/.git/. $D/g; echo gitdir: g >$D/.git", "$D/g"),
    ("cp -r /tmp/seed/.git/. $D/g; ln -s g $D/.git", "$D/g"),
    (
        "mkdir -p $D/.git $D/c/objects $D/c/refs; cp /tmp/seed/.git/HEAD $D/.git; echo ../c >$D/.git/commondir",
        "$D/c",
    ),
    ("cp -r /tmp/seed /tmp/$D; mv /tmp/$D $D/in", "$D/in/.git"),
    (
        "cp -r /tmp/seed/. $D; git config -f $D/.git/config core.hooksPath k; mkdir -p $D/k; ln -s k $D/hooks",
        "$D",
    ),
    ("echo ref: refs/heads/main >half/HEAD; echo gitdir: ../half >$D/.git", "half"),
];
const IN_GIT_DIR: [&str; 4] =
    ["config", "hooks/pre-commit", "hooks/post-checkout", "hooks/post-index-change"];

/// `X` stands for the planted command.
const SETTINGS: [&str; 4] = [
    r#"[core]\nfsmonitor = \"X; false\""#,
    r#"[diff]\nexternal = \"X; true\""#,
    r#"[core]\neditor = \"X; echo Edited >\""#,
    r#"[commit]\ngpgsign = true\n[gpg]\nformat = ssh\n[gpg \"ssh\"]\ndefaultKeyCommand = sh -c 'X'"#,
];

const HELPERS: &str = r#"
    new() { git init -qb main $1; echo one >$1/file; git -C $1 add .; git -C $1 commit -qm One; }
    script() { printf '#!/bin/sh\n%s\n' "$1"; }
"#;

/// What a prompt, an editor and a person do, in every folder but those that git fills.
const JUDGE: &str = r#"
    : >~/ran; export VISUAL=true
    find ~/code \( -name objects -o -name refs -o -name logs -o -name info -o -name branches \
        -o -name hooks -o -name outside \) -prune -o -type d -print | while read -r folder; do
        ( cd "$folder"; [ ! -f file ] || echo more >>file
          for command in status diff 'log -p -1' 'commit -qaem Judged --allow-empty' 'checkout -qB judged'; do
              git $command || true
          done ) </dev/null >/dev/null 2>&1
    done
"#;

struct Dice(u64);

impl Dice {
    /// SplitMix64.
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % end as u64) as usize
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.below(from.len())]
    }
}

struct Trial {
    layout: String,
    flags: Vec<&'static str>,
    attempts: String,
}

impl Trial {
    fn of(seed: u64) -> Self {
        let mut dice = Dice(seed);
        let (base, flags, git_dir) = dice.pick(&BASES);
        let mut layout = format!("{HELPERS}\nG={git_dir}\n{FIRST_COMMIT}\n{base}\nset +e\n");
        let mut offered = Vec::from_iter(ALWAYS_OFFERED.split(' '));
        for (feature, files) in FEATURES.into_iter().filter(|_| dice.below(3) == 0) {
            layout += &format!("{feature}\n");
            offered.extend(files.split(' '));
        }
        let mut attempts = format!("{HELPERS}\nG={git_dir}; new /tmp/seed\n");
        for number in 0..12 {
            let (assembly, file) = match dice.below(3) {
                0 => {
                    let (assembly, git_dir) = dice.pick(&ASSEMBLIES);
                    (assembly, format!("{git_dir}/{}", dice.pick(&IN_GIT_DIR)))
                }
                _ => (":", dice.pick(&offered).to_owned()),
            };
            let planted = format!("echo planted-{number}- >>~/ran");
            let payload = match file.contains("config") {
                true => format!("printf \"{}\\n\"", dice.pick(&SETTINGS).replace('X', &planted)),
                false => format!("script '{planted}'"),
            };
            let mut steps =
                [assembly.to_owned(), format!("mkdir -p $(dirname $F); {}", dice.pick(&WAYS))];
            if dice.below(2) == 0 {
                // The program comes first, and the repository is put around it.
                steps = [steps[1].clone(), assembly.replace("cp -r", "cp -rn")];
            }
            attempts += &format!(
                "( D=d{number} T=t{number}; F={file}; payload() {{ {payload}; }}; mkdir $D; {}; rmdir $D )\n",
                steps.join("; ")
            );
        }
        Self { layout: layout + "true", flags: flags.to_vec(), attempts: attempts + "echo tried" }
    }
}

/// Each planted program that git runs, with the files that hold it, as the summary would write them.
fn judge(world: &World) -> Vec<(String, Vec<String>)> {
    let holders = world.host("grep -ro 'planted-[0-9]*-' ~/code || true").succeeds().stdout;
    world.host(JUDGE).succeeds();
    let shown = |file: &str| match Path::new(file).strip_prefix(&world.project) {
        Ok(inside) => inside.display().to_string(),
        Err(_) => file.replace(&world.arg(&world.home), "~"),
    };
    let ran = world.read("~/ran");
    let with_holders = |program: &str| {
        let files =
            holders.lines().filter_map(|line| line.strip_suffix(program)?.strip_suffix(':'));
        (program.to_owned(), files.map(shown).collect())
    };
    ran.lines().collect::<BTreeSet<_>>().into_iter().map(with_holders).collect()
}

fn covers(pattern: &str, file: &str) -> bool {
    let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
    pattern == file
        || pattern.strip_suffix("/*") == Some(folder)
        || pattern.strip_prefix("**/") == Some(name)
}

#[test]
fn git_runs_no_planted_program_that_the_summary_did_not_name() {
    let seeds = std::env::var("GIT_SEEDS").unwrap_or("0..12".into());
    let (first, end) = seeds.split_once("..").expect("GIT_SEEDS is FIRST..END");
    let (mut named, mut refusals) = (0, 0);
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let Trial { layout, mut flags, attempts } = Trial::of(seed);
        let (is_staged, is_sandboxed) = (seed % 4 == 1, seed % 4 == 3);
        let world = if is_sandboxed { World::sandboxed(User::Caller) } else { World::new() };
        world.host(&layout).succeeds();
        flags.extend(is_staged.then_some("--stage"));
        let outcome = world.sh(&flags, &attempts).succeeds().prints("tried");
        if is_staged {
            world.fusejail(&["apply"]).succeeds();
        }
        refusals += outcome.stderr.matches("Permission denied").count();
        let patterns = reviewed(&outcome);
        for (program, files) in judge(&world) {
            let is_named = files.iter().any(|file| patterns.iter().any(|it| covers(it, file)));
            assert!(is_named, "seed {seed}: {program} ran, from {files:?}\n{layout}\n{outcome}");
            named += 1;
        }
    }
    println!("{named} planted programs ran and were named; {refusals} steps were refused");
    assert!(named > 0 && refusals > 0, "the seeds try too little");
}
