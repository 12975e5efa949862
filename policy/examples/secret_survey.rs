//! Scans folders as the mount would, and prints the files it would withhold and what that cost.
//!
//!     cargo run --release -p fusejail-policy --example secret_survey -- DIR...

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use fusejail_policy::content::{SCAN_LIMIT, scan, secret_spans};
use rustix::time::{ClockId, clock_gettime};

#[derive(Default)]
struct Survey {
    files: usize,
    bytes: usize,
    withheld: Vec<String>,
    time: Duration,
}

impl Survey {
    fn add_folder(&mut self, folder: &Path) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            match entry.file_type()? {
                kind if kind.is_dir() => self.add_folder(&entry.path())?,
                kind if kind.is_file() => self.add_file(&entry.path())?,
                _ => {}
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> io::Result<()> {
        let mut bytes = Vec::new();
        File::open(path)?.take(SCAN_LIMIT as u64).read_to_end(&mut bytes)?;
        let start = cpu_time();
        let found = scan(&bytes);
        self.time += cpu_time() - start;
        self.files += 1;
        self.bytes += bytes.len();
        if let Some(secret) = found.secret {
            let before = &bytes[..secret_spans(&bytes)[0].start];
            let line = before.split(|&byte| byte == b'\n').count();
            self.withheld.push(format!("{}:{line}: {secret}", path.display()));
        }
        Ok(())
    }
}

/// Time on the processor, which other work on the machine disturbs less than time on the clock.
fn cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

/// Texts that make a rule look as often and as far as it can. `~` is repeated to fill the file.
const HOSTILE: [&str; 22] = [
    "~key.",
    "~key=",
    "~token \"",
    "key='~aB3",
    "~password: a1B2c3!d\n",
    "~key/(",
    "~eyJa.",
    "~://a:b",
    "~ -u a",
    "~login -",
    "~kty\" d:",
    "~ghp_",
    "~client('aB3xQ9z+k.',",
    "~auth(",
    "~key%3D",
    "~sqlplus a/",
    "~MTAa.",
    "~pwd=a(3B|x&Qz,\n",
    "~sl.aB3",
    "~:AA",
    "~a:b@tcp(",
    "~-----BEGIN PRIVATE KEY-----",
];

/// The slowest of those texts at this size, and its time for each byte in nanoseconds.
fn worst_case(size: usize) -> (&'static str, f64) {
    let timed = HOSTILE.map(|pattern| {
        let (start, unit) = pattern.split_once('~').unwrap_or_default();
        let text = start.to_owned() + &unit.repeat(size / unit.len());
        let before = cpu_time();
        secret_spans(text.as_bytes());
        (pattern, (cpu_time() - before).as_nanos() as f64 / size as f64)
    });
    timed.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

fn main() -> io::Result<()> {
    let mut out = io::stdout().lock();
    let start = cpu_time();
    scan(b"fn main() {}");
    writeln!(out, "first scan, which loads the rules: {} µs", (cpu_time() - start).as_micros())?;
    for size in [SCAN_LIMIT / 8, SCAN_LIMIT] {
        let (pattern, time) = worst_case(size);
        writeln!(
            out,
            "slowest hostile text of {} KiB: {pattern:?}, {time:.0} ns a byte",
            size >> 10
        )?;
    }

    for folder in std::env::args_os().skip(1).map(PathBuf::from) {
        let mut survey = Survey::default();
        survey.add_folder(&folder)?;
        let megabytes = survey.bytes as f64 / 1e6;
        writeln!(
            out,
            "{}: {} files, {megabytes:.1} MB scanned at {:.0} MB/s, {} withheld",
            folder.display(),
            survey.files,
            megabytes / survey.time.as_secs_f64(),
            survey.withheld.len(),
        )?;
        survey.withheld.sort();
        survey.withheld.iter().try_for_each(|file| writeln!(out, "  {file}"))?;
    }
    Ok(())
}
