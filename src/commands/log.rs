//! `fusejail log`

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use fusejail_policy::audit::{self, Record, Run, RunState};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::text::printable;
use jiff::tz::TimeZone;

use crate::review::{Overview, Verb, WhichPaths, WhichRun, last_run, paged};

/// Show what a run touched
///
/// By default this takes the newest run, other than an apply. A terminal gets an overview first, and
/// routine records only as counts.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: WhichRun,
    #[command(flatten)]
    paths: WhichPaths,
    /// Print one JSON object for each record
    #[arg(long)]
    json: bool,
    /// Show only what was denied, or would have been
    #[arg(long)]
    denied: bool,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let dirs = Dirs::from_env()?;
        // After a staged run and its apply, it is the run that the user wants to read about.
        let is_apply = |run: &audit::Run| {
            run.start.as_ref().is_some_and(|start| start.kind == audit::RunKind::Apply)
        };
        let (found, none) = match self.run.last {
            true => (last_run(&dirs, Verb::Diff)?, "no run has changed files in this project"),
            false => (
                audit::pick(&dirs, self.run.run.as_deref(), |run| !is_apply(run))?,
                "there are no runs yet",
            ),
        };
        let Some(run) = found else {
            crate::say(format_args!("fusejail: {none}"));
            return Ok(ExitCode::FAILURE);
        };
        let project = run.start.as_ref().and_then(|start| start.project.as_deref());
        let project = project.unwrap_or(Path::new("/"));
        let is_logged = |path: &Path| {
            let mut records = run.records().into_iter().flatten().map_while(Result::ok);
            records.any(|record| record.path.starts_with(path))
        };
        let chosen = self.paths.locate(project, is_logged)?;
        let is_wanted = |record: &Record| {
            (!self.denied || record.result.is_refusal()) && chosen.covers(&record.path)
        };
        let records = run.records()?.filter(|record| record.as_ref().map_or(true, is_wanted));
        if self.json {
            let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
            for record in records {
                audit::write_json(&mut out, &record?)?;
                writeln!(out)?;
            }
            return Ok(out.flush().map(|()| ExitCode::SUCCESS)?);
        }
        introduce(&run);
        let mut overview =
            io::stdout().is_terminal().then(|| Overview::new(&dirs, project, &chosen.only));
        if let Some(overview) = &mut overview {
            run.records()?
                .map_while(Result::ok)
                .filter(is_wanted)
                .for_each(|record| overview.add(&record));
        }
        paged(project, |out| {
            let (mut out, zone) = (BufWriter::with_capacity(64 << 10, out), TimeZone::system());
            overview.as_ref().map(|overview| overview.write(&mut out)).transpose()?;
            write_row(
                &mut out,
                [&"TIME", &"RESULT", &"OP", &"COUNT", &"REASON", &"CLASS", &"PROGRAM", &"PATH"],
            )?;
            for record in records {
                let record = record?;
                if !overview.as_ref().is_some_and(|overview| overview.is_folded(&record)) {
                    write_record(&mut out, &record, &dirs, &zone)?;
                }
            }
            Ok(out.flush()?)
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn introduce(run: &Run) {
    let state = match run.state {
        RunState::Running => " (still running)",
        RunState::Unsealed => " (unsealed, so its last records and counts may be missing)",
        RunState::Sealed(_) => "",
    };
    let command = run.start.as_ref().map(|start| start.command_line()).unwrap_or_default();
    crate::say(format_args!("fusejail: run {}{state}: {command}", run.id));
}

fn write_record(
    out: &mut impl Write,
    record: &Record,
    dirs: &Dirs,
    zone: &TimeZone,
) -> io::Result<()> {
    let Record { op, result, count, .. } = record;
    let time = zone.to_datetime(record.time.0).strftime("%H:%M:%S");
    let [class, program] =
        [&record.class, &record.program].map(|text| printable(text.as_deref().unwrap_or("-")));
    let reason = printable(&record.reason) + if record.probe { " (probe)" } else { "" };
    let subject = match (&record.host, record.port) {
        (Some(host), Some(port)) if host.contains(':') => format!("[{}]:{port}", printable(host)),
        (Some(host), Some(port)) => format!("{}:{port}", printable(host)),
        (Some(host), None) => printable(host),
        (None, _) => dirs.show(&record.path),
    };
    write_row(out, [&time, result, op, count, &reason, &class, &program, &subject])
}

/// The widths are fixed, so that a row can be written before the next is read.
fn write_row(out: &mut impl Write, cells: [&dyn Display; 8]) -> io::Result<()> {
    let [time, result, op, count, reason, class, program, path] = cells;
    writeln!(
        out,
        "{time:8}  {result:10}  {op:9} {count:>6}  {reason:16}  {class:8}  {program:12}  {path}"
    )
}
