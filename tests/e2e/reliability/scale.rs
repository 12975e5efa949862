//! Large folders and deep nesting. `scripts/scale` does a million files.

use super::python;
use crate::harness::World;

#[test]
#[ignore = "slow; run scripts/test-slow"]
fn a_folder_of_100_000_files_needs_few_descriptors() {
    let world = World::new();
    world.host("mkdir many; cd many; seq 100000 | xargs touch").timeout(600).succeeds();
    let script =
        "find many -type f -size 0 | sort -u | wc -l; cd many; seq 1 50 100000 | xargs cat";
    let run = world.sh(&[], script).under(&["prlimit", "--nofile=1024"]);
    run.timeout(600).succeeds().prints_exactly("100000\n");
}

#[test]
#[ignore = "slow; run scripts/test-slow"]
fn nesting_goes_far_beyond_path_max_and_then_is_refused() {
    let program = "
for top in ['/tmp', os.getcwd()]:
    os.chdir(top)
    depth = 0
    try:
        while True:
            with open('file', 'w') as file: file.write('text')
            assert open('file').read() == 'text'
            os.mkdir('n' * 255)
            os.chdir('n' * 255)
            depth += 1
    except OSError as error: print(depth, errno.errorcode[error.errno])";
    let world = World::new();
    python(&world, &[], program).succeeds().prints_exactly(&"255 ENAMETOOLONG\n".repeat(2));
    world.fusejail(&["verify"]).succeeds();
    assert_eq!(world.snapshot("~/.local/state/fusejail/scratch"), Default::default());
    world.sh(&[], "find . -name file -printf . | wc -c; rm -r n* file").succeeds().prints("256");
    assert_eq!(world.snapshot("."), Default::default());
}

#[test]
fn what_the_kernel_forgets_is_dropped() {
    let world = World::new();
    let nodes_after = |script| {
        let log = world.sh(&[], script).env("FUSEJAIL_LOG", "fusejail=info").succeeds().stderr;
        let count = log.split("nodes=").nth(1).and_then(|rest| rest.split_whitespace().next());
        count.expect(&log).parse::<u32>().unwrap()
    };
    assert!(nodes_after("mkdir many; cd many; seq 2000 | xargs touch") > 2000);
    assert!(nodes_after("ls -l many; rm -r many; ls") < 500);
}
