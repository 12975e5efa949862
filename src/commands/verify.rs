//! `fusejail verify`

use std::io::{self, Write};
use std::process::ExitCode;

use fusejail_policy::audit::{Evidence, Integrity, LedgerIntegrity};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::text::counted;

/// Check that logs are complete and unchanged; the status is 0 only if they are
#[derive(clap::Args)]
pub struct Args {
    /// A name from `fusejail runs`, or a unique start of one [default: every run, and the ledger]
    run: Option<String>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let evidence = Evidence::gather(&Dirs::from_env()?)?;
        let out = io::stdout().lock();
        let intact = match &self.run {
            Some(name) => verify_one(out, &evidence, name)?,
            None => verify_all(out, &evidence)?,
        };
        Ok(if intact { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn verify_one(mut out: impl Write, evidence: &Evidence, name: &str) -> anyhow::Result<bool> {
    let id = evidence.complete(name)?;
    let integrity = evidence.verify(id)?;
    writeln!(out, "{id}  {integrity}")?;
    if evidence.ledger() != LedgerIntegrity::Intact {
        crate::say(format_args!("fusejail: the ledger is {}", evidence.ledger()));
    }
    Ok(matches!(integrity, Integrity::Intact { .. }))
}

fn verify_all(mut out: impl Write, evidence: &Evidence) -> anyhow::Result<bool> {
    let (mut intact, mut pruned) = (evidence.ledger() == LedgerIntegrity::Intact, 0_u64);
    for id in evidence.ids() {
        match evidence.verify(id)? {
            Integrity::Pruned => pruned += 1,
            integrity => {
                intact &= matches!(integrity, Integrity::Intact { .. });
                writeln!(out, "{id}  {integrity}")?;
            }
        }
    }
    let runs = counted(evidence.ids().count(), "run");
    writeln!(out, "{:22}  {}; {runs}, {pruned} pruned", "ledger", evidence.ledger())?;
    Ok(intact)
}
