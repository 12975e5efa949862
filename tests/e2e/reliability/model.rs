//! Seeded random operations through a real mount, against the model in `model.py`.

use crate::harness::World;

/// Set `MODEL_SEEDS=FIRST..END` for a longer search.
#[test]
fn allowed_work_matches_a_plain_folder_and_all_else_fails() {
    let seeds = std::env::var("MODEL_SEEDS").unwrap_or("0..4".into());
    let (first, end) = seeds.split_once("..").expect("MODEL_SEEDS is FIRST..END");
    for seed in first.parse::<u32>().unwrap()..end.parse().unwrap() {
        let world = World::new();
        let script = world.write("~/code/model.py", include_str!("model.py"));
        let trial = world.command("python3").arg(script).arg(world.program());
        let counts = trial.args([&seed.to_string(), "1500"]).timeout(600).succeeds().json();
        assert!(counts[0]["host edits"].as_u64() > Some(20), "seed {seed}: {counts:?}");
        for kind in ["done", "failed alike", "refused"] {
            assert!(
                counts[0][kind].as_u64() > Some(100),
                "seed {seed} tries too little: {counts:?}"
            );
        }
    }
}
