//! `fusejail suggest`

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use fusejail_policy::audit::{self, Run, RunKind, RunState, Suggestion};
use fusejail_policy::dirs::Dirs;

use crate::registries::Withheld;
use crate::say;

/// Print a --policy file that allows what a run needed, normally a run with --audit
#[derive(clap::Args)]
pub struct Args {
    /// A name from `fusejail runs`, or a unique start of one [default: the newest run or mount]
    run: Option<String>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let dirs = Dirs::from_env()?;
        let takes_policy = |run: &Run| {
            run.start
                .as_ref()
                .is_some_and(|start| matches!(start.kind, RunKind::Run | RunKind::Mount))
        };
        let Some(run) = audit::pick(&dirs, self.run.as_deref(), takes_policy)? else {
            say("fusejail: there is no run to learn from; try `fusejail run --audit -- COMMAND`");
            return Ok(ExitCode::FAILURE);
        };
        let mut suggestion = Suggestion::for_run(&run, &dirs)?;
        let has_failed = matches!(run.state, RunState::Sealed(Some(1..)));
        if let Some(start) =
            run.start.as_ref().filter(|it| has_failed && !it.audit_only && !suggestion.is_guarded())
        {
            let project = start.project.as_deref().unwrap_or(dirs.state());
            suggestion.notes.extend(Withheld::find(&dirs, project, &run, &[]).advice);
        }
        if !matches!(run.state, RunState::Sealed(_)) {
            suggestion.notes.push("the run has not come to its end, so it may need more".into());
        } else if run.start.is_some_and(|start| !start.audit_only) {
            suggestion
                .notes
                .push("a run without --audit does not show what lies beyond a denial".into());
        }
        for note in &suggestion.notes {
            say(format_args!("fusejail: {note}"));
        }
        let mut out = BufWriter::new(io::stdout().lock());
        writeln!(out, "# Suggested from run {}. Read it before you use it.", run.id)?;
        suggestion.write(&mut out, &dirs)?;
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}
