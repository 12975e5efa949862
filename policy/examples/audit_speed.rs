//! Measures the audit log: `cargo run --release -p fusejail-policy --example audit_speed`.

use std::time::{Duration, Instant};

use fusejail_policy::Result;
use fusejail_policy::audit::{self, Event, Evidence, Log, Op, Outcome, RunKind, Start};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::root::Rules;

/// Each figure is the median of this many batches, which keeps other load out of it.
const BATCHES: u32 = 4_000;
const BATCH: u32 = 500;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let dirs = Dirs::under(home.path())?;
    let start = Start {
        kind: RunKind::Run,
        command: &["npm", "create", "vite@latest", "my-app"].map(Into::into),
        project: Some(home.path()),
        package: None,
        audit_only: false,
        staged: false,
        rules: &Rules::default(),
    };
    let with_token = Start { command: &["A1b2C3d4E5f6G7h8".into()], ..start };
    let run_once = |start| timed(|| Log::create(&dirs, start)?.seal(Some(0)));
    report("first run", run_once(start)?);
    report("first with a random word", run_once(with_token)?);
    report("create and seal", median(|_| run_once(start))?);

    let log = Log::create(&dirs, start)?;
    report("repeat", median(|batch| record(&log, batch % 12))? / BATCH);
    report("new record", median(|batch| record(&log, batch))? / BATCH);
    log.seal(Some(0))?;

    let run = audit::list(&dirs)?.next().ok_or("the run is gone")?;
    let evidence = Evidence::gather(&dirs)?;
    report("verify it", timed(|| evidence.verify(&run.id).map(drop))?);
    report("read it", timed(|| run.records()?.try_for_each(|record| record.map(drop)))?);

    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("{:26}{:>10}", "peak memory", peak.trim());
    }
    Ok(())
}

/// Times the lookups of one batch of paths.
fn record(log: &Log, batch: u32) -> Result<Duration> {
    let name = |file| format!("/home/user/code/my-app/node_modules/package-{batch}/lib/{file}.js");
    let paths: Vec<_> = (0..BATCH).map(name).collect();
    let lookup = |path: &String| {
        let event = Event::new(Op::Lookup, std::path::Path::new(path), Outcome::Allowed, "project");
        log.record(&Event { program: Some("node"), package: Some("create-vite@9.0.0"), ..event })
    };
    timed(|| paths.iter().try_for_each(lookup))
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let began = Instant::now();
    work().map(|()| began.elapsed())
}

fn median(batch: impl FnMut(u32) -> Result<Duration>) -> Result<Duration> {
    let mut times = (0..BATCHES).map(batch).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[times.len() / 2])
}

fn report(name: &str, time: Duration) {
    println!("{name:26}{time:>10.1?}");
}
