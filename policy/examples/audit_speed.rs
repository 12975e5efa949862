//! Measures the audit log: `cargo run --release -p fusejail-policy --example audit_speed`.

use std::fmt::Write;
use std::time::Instant;

use fusejail_policy::audit::{self, Event, Evidence, Kind, Log, Op, Outcome, Start};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::root::Rules;

const RUNS: u32 = 1_000;
const EVENTS: u32 = 1_000_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let dirs = Dirs::under(home.path())?;
    let start = Start {
        kind: Kind::Run,
        command: &["npm", "create", "vite@latest", "my-app"].map(Into::into),
        project: Some(home.path()),
        package: None,
        audit_only: false,
        staged: false,
        rules: &Rules::default(),
    };
    measure("first create and seal", 1, || Log::create(&dirs, start)?.seal(Some(0)))?;
    measure("create and seal", RUNS, || {
        (0..RUNS).try_for_each(|_| Log::create(&dirs, start)?.seal(Some(0)))
    })?;

    let log = Log::create(&dirs, start)?;
    measure("new record", EVENTS, || record(&log, EVENTS))?;
    measure("repeat", EVENTS, || record(&log, 6_000))?;
    log.seal(Some(0))?;
    measure("verify, per record", EVENTS, || Evidence::gather(&dirs)?.verify(log.id()).map(drop))?;
    let run = audit::list(&dirs)?.next().ok_or("the run is gone")?;
    measure("read, per record", EVENTS, || run.records()?.try_for_each(|record| record.map(drop)))?;

    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("{:22} {:>12}", "peak memory", peak.trim());
    }
    Ok(())
}

/// Records [`EVENTS`] lookups, of this many paths.
fn record(log: &Log, paths: u32) -> fusejail_policy::Result<()> {
    let mut path = String::new();
    (0..EVENTS).try_for_each(|number| {
        path.clear();
        let _ =
            write!(path, "/home/user/code/my-app/node_modules/package/lib/{}.js", number % paths);
        log.record(&Event {
            op: Op::Lookup,
            path: path.as_ref(),
            result: Outcome::Allowed,
            reason: "project",
            class: None,
            program: Some("node"),
            package: Some("create-vite@9.0.0"),
            probe: false,
            folder: false,
        })
    })
}

fn measure<E>(name: &str, times: u32, work: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
    let began = Instant::now();
    work()?;
    println!("{name:22} {:>12.1?}", began.elapsed() / times);
    Ok(())
}
