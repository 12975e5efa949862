//! `fusejail log`

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use fusejail_policy::audit::{self, Record, Run, RunState};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::text::printable;
use jiff::tz::TimeZone;

/// Show what a run touched
#[derive(clap::Args)]
pub struct Args {
    /// A name from `fusejail runs`, or a unique start of one [default: the newest, other than an apply]
    run: Option<String>,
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
        let Some(run) = audit::pick(&dirs, self.run.as_deref(), |run| !is_apply(run))? else {
            crate::say("fusejail: there are no runs yet");
            return Ok(ExitCode::FAILURE);
        };
        let records = run.records()?;
        let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
        let zone = TimeZone::system();
        if !self.json {
            introduce(&run);
            write_row(
                &mut out,
                [&"TIME", &"RESULT", &"OP", &"COUNT", &"REASON", &"CLASS", &"PROGRAM", &"PATH"],
            )?;
        }
        for record in records {
            let record = record?;
            if self.denied && !record.result.is_refusal() {
                continue;
            }
            if self.json {
                audit::write_json(&mut out, &record)?;
                writeln!(out)?;
            } else {
                write_record(&mut out, &record, &dirs, &zone)?;
            }
        }
        out.flush()?;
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
    write_row(out, [&time, result, op, count, &reason, &class, &program, &dirs.show(&record.path)])
}

/// The widths are fixed, so that a row can be written before the next is read.
fn write_row(out: &mut impl Write, cells: [&dyn Display; 8]) -> io::Result<()> {
    let [time, result, op, count, reason, class, program, path] = cells;
    writeln!(
        out,
        "{time:8}  {result:10}  {op:9} {count:>6}  {reason:16}  {class:8}  {program:12}  {path}"
    )
}
