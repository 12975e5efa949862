//! `fusejail runs`

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use fusejail_policy::audit::{self, Header, Run, RunState, Time};
use fusejail_policy::dirs::Dirs;
use fusejail_store::stage::{Stage, Status, kept};
use indicatif::DecimalBytes;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::homes::{self, Listed};

/// The table shows this much of a command; `--json` has all of it.
const COMMAND_WIDTH: usize = 60;

/// List the runs that have a log, newest first
#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object for each run
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    /// Given here only when there is no `start` to give it.
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<&'a str>,
    #[serde(flatten)]
    start: Option<&'a Header>,
    time: Time,
    state: &'static str,
    status: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stage: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stage_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    undo: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    undo_bytes: Option<u64>,
    /// Of the homes that are kept for its project.
    #[serde(skip_serializing_if = "Option::is_none")]
    home_bytes: Option<u64>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let dirs = Dirs::from_env()?;
        let mut runs = audit::list(&dirs)?.peekable();
        let mut out = BufWriter::new(io::stdout().lock());
        let homes: Vec<_> =
            homes::list(&dirs).into_iter().map(|home| (home.size(), home)).collect();
        if runs.peek().is_none() {
            crate::say("fusejail: there are no runs yet");
        } else if self.json {
            runs.try_for_each(|run| write_json(&mut out, &run, &homes))?;
        } else {
            write_row(
                &mut out,
                ["RUN", "STARTED", "STATE", "KIND", "STAGE", "PROJECT", "COMMAND"],
            )?;
            let zone = TimeZone::system();
            runs.try_for_each(|run| write_run(&mut out, &run, &dirs, &zone))?;
        }
        if !self.json && !homes.is_empty() {
            writeln!(out, "\n{:>9}  KEPT HOME OF", "SIZE")?;
            for (bytes, home) in &homes {
                writeln!(out, "{:>9}  {}", DecimalBytes(*bytes).to_string(), home.name(&dirs))?;
            }
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn state_name(state: RunState) -> &'static str {
    match state {
        RunState::Running => "running",
        RunState::Sealed(_) => "sealed",
        RunState::Unsealed => "unsealed",
    }
}

/// How far its staged changes have come, and the bytes that they take on disk.
fn stage_of(run: &Run) -> Option<(Status, u64)> {
    let status = Stage::status_of(&run.dir).filter(|_| !Stage::is_kept(&run.dir))?;
    Some((status, Stage::size_of(&run.dir)?))
}

/// How far a plain run has been undone, if it can be.
fn undo_of(run: &Run) -> Option<&'static str> {
    Some(match Stage::status_of(&run.dir).filter(|_| Stage::is_kept(&run.dir))? {
        Status::Applied => "undoable",
        Status::PartlyApplied => "partly-undone",
        Status::Pending => "undone",
        Status::Interrupted => "interrupted",
    })
}

fn write_json(out: &mut impl Write, run: &Run, homes: &[(u64, Listed)]) -> io::Result<()> {
    let status = if let RunState::Sealed(status) = run.state { status } else { None };
    let start = run.start.as_ref().filter(|start| start.run == run.id);
    let id = start.is_none().then_some(run.id.as_str());
    let (state, (stage, stage_bytes)) = (state_name(run.state), stage_of(run).unzip());
    let undo = undo_of(run);
    let undo_bytes = undo.and_then(|_| kept::noted_size(&run.dir));
    let project = start.and_then(|start| start.project.as_deref());
    let own = homes.iter().filter(|(_, home)| project.is_some_and(|it| home.is_of(it)));
    let home_bytes = own.map(|(bytes, _)| *bytes).reduce(|all, more| all + more);
    let row = Row {
        run: id,
        start,
        time: run.time,
        state,
        status,
        stage,
        stage_bytes,
        undo,
        undo_bytes,
        home_bytes,
    };
    audit::write_json(&mut *out, &row)?;
    writeln!(out)
}

fn write_run(out: &mut impl Write, run: &Run, dirs: &Dirs, zone: &TimeZone) -> io::Result<()> {
    let started = zone.to_datetime(run.time.0).strftime("%Y-%m-%d %H:%M").to_string();
    let state = match run.state {
        RunState::Sealed(Some(status)) => format!("exit {status}"),
        state => state_name(state).into(),
    };
    let stage = stage_of(run).map_or(
        undo_of(run).filter(|undo| *undo != "undoable").unwrap_or("-").into(),
        |(status, bytes)| format!("{status} {:.1}", DecimalBytes(bytes)),
    );
    let Some(start) = &run.start else {
        return write_row(
            out,
            [&run.id, &started, &state, "?", &stage, "?", "(the log is damaged)"],
        );
    };
    let kind = if start.audit_only { "audit".into() } else { start.kind.to_string() };
    let project = start.project.as_ref().map_or("-".into(), |project| dirs.show(project));
    let command = start.command_line();
    let command = console::truncate_str(&command, COMMAND_WIDTH, "...");
    write_row(out, [&run.id, &started, &state, &kind, &stage, &project, &command])
}

fn write_row(out: &mut impl Write, cells: [&str; 7]) -> io::Result<()> {
    let [run, started, state, kind, stage, project, command] = cells;
    writeln!(
        out,
        "{run:22}  {started:16}  {state:8}  {kind:5}  {stage:16}  {project:20}  {command}"
    )
}
