//! `fusejail run`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use fusejail_policy::audit::RunKind;
use fusejail_policy::options::Network;

use crate::defaults::environment::{self, Cleaned};
use crate::jail::network::Plan;
use crate::jail::{Jail, PolicyFlags, socket_variables};
use crate::launch::{self, Surroundings};
use crate::summary::Summary;
use crate::supervisor::terminal::Terminal;
use crate::supervisor::{ask_before_run, questions, supervise};
use crate::{OWN_FAILURE, is_ci, say, shell};

/// The status under `--strict` of a command that succeeded though something was denied.
const DENIED: u8 = 77;

/// Run a command that can touch its project, what you granted, and nothing else
#[derive(clap::Args)]
pub struct Args {
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    /// Allow downloads from every web host, and list those that were used in this file
    #[arg(long, hide = true)]
    learn_into: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyFlags,
}

impl Args {
    pub fn execute(self) -> Result<ExitCode> {
        let invocation = self.policy.resolve(&self.command, Some(ask_before_run))?;
        let options = &invocation.options;
        let mut passed: Vec<_> = options.env.iter().map(|name| name.0.clone()).collect();
        passed.extend(socket_variables(&options.socket));
        let mut cleaned = match self.policy.audit {
            true => environment::whole(),
            false => environment::cleaned(&passed),
        };
        cleaned.vars.push((shell::ACTIVE.into(), "1".into()));
        let plan = (options.network == Network::Guarded)
            .then(|| Plan::new(&invocation, &mut cleaned, self.learn_into.is_some()))
            .transpose()?;
        let Cleaned { vars, dropped } = cleaned;
        let (terminal, its_end) = Terminal::open()?.unzip();
        let surroundings = Surroundings {
            variables: vars,
            terminal: its_end,
            network: options.network == Network::Open,
        };
        let starting = launch::start(&surroundings, options.launcher)?;

        let asks = !options.no_prompt
            && !is_ci()
            && !self.policy.audit
            && terminal.as_ref().is_some_and(Terminal::can_ask);
        let jail = Jail::open(&invocation, RunKind::Run, |setup| {
            setup.asks = asks;
            if socket_variables(&options.socket).contains(&"SSH_AUTH_SOCK".into()) {
                setup.lend_ssh_agent();
            }
            plan.iter().for_each(|plan| plan.show_to(setup));
        })?;
        jail.exposure().into_iter().for_each(say);
        let (questions, inbox) = questions::channel();
        let ran = jail.filesystem(Some(Arc::new(questions.clone()))).and_then(|filesystem| {
            plan.map_or(Ok(()), |plan| plan.start(&jail, Arc::new(questions.clone())))?;
            let launched = jail.launch(starting, filesystem)?;
            let (terminal, command) = (terminal.as_ref(), &launched.command);
            let status = supervise(&jail, &launched, terminal, (questions, inbox), command)?;
            launched.end(&jail, status);
            jail.end_network(self.learn_into.as_deref())?;
            let (requests, nodes) = (launched.served.requests(), launched.served.nodes());
            tracing::info!(requests, nodes, peak_kib = peak_memory(), "the command has ended");
            Ok((launched, status))
        });
        let (launched, status) = ran.inspect_err(|_| drop(jail.close(Some(OWN_FAILURE))))?;

        // This can still refuse something.
        jail.ending();
        let fails_strictly = options.strict && status == 0 && jail.session.tally().any_denied;
        if fails_strictly {
            jail.note(format!("--strict: the command succeeded but was denied something, so the status is {DENIED}"));
        }
        if !options.quiet {
            say(Summary { jail: &jail, failed: status != 0, dropped: &dropped }.text());
        }
        jail.close(Some(status))?;
        if options.stage {
            drop(launched);
            // Whoever sent one of these wants the run over, and is not at the keyboard.
            let was_ended = [libc::SIGTERM, libc::SIGHUP].contains(&(i32::from(status) - 128));
            let may_ask = !options.no_prompt && !was_ended;
            if !jail.review(may_ask, options.quiet)? && status == 0 {
                return Ok(ExitCode::FAILURE);
            }
        } else {
            launched.leave();
        }
        Ok(ExitCode::from(if fails_strictly { DENIED } else { status }))
    }
}

/// The most memory that this process has held, in KiB, where the system tells.
fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
