//! `fusejail run`

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use fusejail_policy::audit::RunKind;

use crate::defaults::environment::{self, Cleaned};
use crate::jail::{Jail, PolicyFlags};
use crate::launch::{self, Launcher, Surroundings};
use crate::summary::Summary;
use crate::supervisor::terminal::Terminal;
use crate::supervisor::{questions, supervise};
use crate::{OWN_FAILURE, is_ci, say};

/// The status under `--strict` of a command that succeeded though something was denied.
const DENIED: u8 = 77;

/// Run a command that can touch its project, what you granted, and nothing else
#[derive(clap::Args)]
pub struct Args {
    /// Keep the changes aside, to review and then apply or discard
    #[arg(long)]
    stage: bool,
    /// Exit with 77 if the command succeeds but something was denied
    #[arg(long)]
    strict: bool,
    /// Never ask; deny what is not granted
    #[arg(long)]
    no_prompt: bool,
    /// Cut the command off from the network
    #[arg(long)]
    no_network: bool,
    /// Pass on this variable though it looks like a credential
    #[arg(long, value_name = "NAME")]
    env: Vec<OsString>,
    /// How to confine the command [default: namespace, or sandbox where that is forbidden]
    #[arg(long)]
    launcher: Option<Launcher>,
    /// Print no summary
    #[arg(long, short)]
    quiet: bool,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    policy: PolicyFlags,
}

impl Args {
    pub fn execute(mut self) -> Result<ExitCode> {
        self.policy.stage = self.stage;
        if self.env.iter().any(|name| name.as_encoded_bytes().contains(&b'=')) {
            bail!(
                "--env takes only a name; set the value first, as in: NAME=value fusejail run --env NAME"
            );
        }
        let Cleaned { vars, dropped } = match self.policy.audit {
            true => environment::whole(),
            false => environment::cleaned(&self.env),
        };
        let (terminal, its_end) = Terminal::open()?.unzip();
        let surroundings =
            Surroundings { variables: vars, terminal: its_end, network: !self.no_network };
        let starting = launch::start(&surroundings, self.launcher)?;
        raise_descriptor_limit();

        let asks = !self.no_prompt
            && !is_ci()
            && !self.policy.audit
            && terminal.as_ref().is_some_and(Terminal::can_ask);
        let jail =
            Jail::open(&self.policy, RunKind::Run, &self.command, |setup| setup.asks = asks)?;
        let (questions, inbox) = questions::channel();
        let ran = jail.filesystem(Some(Arc::new(questions.clone()))).and_then(|filesystem| {
            let launched = starting.finish(&jail, filesystem, &self.command)?;
            let (terminal, command) = (terminal.as_ref(), &launched.command);
            let status = supervise(&jail, &launched, terminal, (questions, inbox), command)?;
            let (requests, nodes) = (launched.served.requests(), launched.served.nodes());
            tracing::info!(requests, nodes, peak_kib = peak_memory(), "the command has ended");
            Ok((launched, status))
        });
        let (launched, status) = ran.inspect_err(|_| drop(jail.close(Some(OWN_FAILURE))))?;

        let fails_strictly = self.strict && status == 0 && jail.session.tally().any_denied;
        if fails_strictly {
            jail.note(format!("--strict: the command succeeded but was denied something, so the status is {DENIED}"));
        }
        if !self.quiet {
            say(Summary { jail: &jail, failed: status != 0, dropped: &dropped }.text());
        }
        jail.close(Some(status))?;
        if self.stage {
            drop(launched);
            // Whoever sent one of these wants the run over, and is not at the keyboard.
            let was_ended = [libc::SIGTERM, libc::SIGHUP].contains(&(i32::from(status) - 128));
            let may_ask = !self.no_prompt && !was_ended;
            if !jail.review(may_ask, self.quiet)? && status == 0 {
                return Ok(ExitCode::FAILURE);
            }
        }
        Ok(ExitCode::from(if fails_strictly { DENIED } else { status }))
    }
}

/// The filesystem holds a descriptor for each file that any process of the command has open.
pub fn raise_descriptor_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

/// The most memory that this process has held, in KiB, where the system tells.
fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
