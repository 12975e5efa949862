//! `fusejail why`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::OsStringValueParser;
use fusejail_policy::Access;
use fusejail_policy::engine::{
    Backing, Effect, EntryKind, Filter, HostFacts, Intent, Policy, Reason, Verdict,
};
use fusejail_policy::hosts::HostPattern;
use fusejail_policy::path::{Resolved, resolve};

use crate::jail::PolicyFlags;

/// Say whether a run could read or write a path, or reach a host, and by which rule
#[derive(clap::Args)]
#[command(
    override_usage = "fusejail why [--write] [POLICY] PATH\n       fusejail why [--write] [POLICY] --host HOST[:PORT]"
)]
pub struct Args {
    /// The file or folder to ask about
    path: Option<PathBuf>,
    /// The host to ask about
    #[arg(long, value_name = "HOST[:PORT]", conflicts_with = "path")]
    host: Option<HostPattern>,
    #[command(flatten)]
    policy: PolicyFlags,
}

/// Here `--write` both asks about writing and, with a path of its own, grants that path.
pub fn either_write(why: clap::Command) -> clap::Command {
    why.mut_arg("write", |write| {
        write
            .num_args(0..=1)
            .default_missing_value("")
            .value_parser(OsStringValueParser::new())
            .help("Ask about changing it; followed by a path other than the one asked about, grant that")
    })
}

impl Args {
    pub fn execute(mut self) -> Result<ExitCode> {
        let given = &mut self.policy.options.0.0;
        let is_bare =
            given.extract_if(.., |(it, path)| it.key() == "write" && path.is_empty()).count() > 0;
        if let Some(host) = &self.host {
            return super::hosts::why(&self.policy.resolve(&[], None)?, host, is_bare);
        }
        let access = if is_bare || self.path.is_none() { Access::Write } else { Access::Read };
        let last_write = given.iter().rposition(|(option, _)| option.key() == "write");
        let name = self.path.take().or_else(|| Some(given.remove(last_write?).1.into()));
        let name = name.context("name the path to ask about")?;
        ensure!(
            !name.to_string_lossy().contains("://") || name.exists(),
            "that is a URL; to ask about its host, use --host HOST"
        );

        let invocation = self.policy.resolve(&[], None)?;
        let (dirs, terms) = (&invocation.dirs, invocation.terms()?);
        let Resolved { path, links } = resolve(&dirs.expand(&name, &terms.cwd))?;
        let policy = Policy::checked(terms.setup)?;
        let intent = match (access, path.symlink_metadata()) {
            (Access::Read, Ok(found)) if found.is_dir() => Intent::List,
            (Access::Read, _) => Intent::Read,
            (Access::Write, Ok(_)) => Intent::Write,
            (Access::Write, Err(_)) => Intent::Create(EntryKind::File),
        };
        // A link on the way has to be seen to be followed.
        let on_the_way =
            links.iter().map(|link| (link, policy.decide(link, Intent::Lookup, &HostFacts)));
        let unseen = on_the_way.into_iter().find(|(_, verdict)| verdict.permit().is_none());
        let (judged, verdict) =
            unseen.unwrap_or_else(|| (&path, policy.decide(&path, intent, &HostFacts)));

        let (is_allowed, result) = outcome(&verdict, access);
        let (reason, root) = (verdict.rule.reason, verdict.rule.root(judged));
        let mut out = io::stdout().lock();
        writeln!(out, "{result}: {access} {}", dirs.show(&path))?;
        writeln!(
            out,
            "  rule: {} at {}: it is {}",
            reason.id(),
            dirs.show(&root),
            reason.describe()
        )?;
        if let (false, Some(fix)) = (is_allowed, fix(&policy, judged, access, &verdict)) {
            writeln!(out, "  {fix}")?;
        }
        if let Effect::Fail(error) = &verdict.effect {
            writeln!(out, "  it could not be examined: {error}")?;
        }
        Ok(ExitCode::from(u8::from(!is_allowed)))
    }
}

/// Whether the real file can be had, and that in words.
fn outcome(verdict: &Verdict, access: Access) -> (bool, &'static str) {
    let Some(permit) = verdict.permit() else { return (false, "denied") };
    match (permit.backing(), permit.filter()) {
        _ if verdict.would_deny => (true, "allowed only by --audit"),
        (Backing::Scratch(_), _) if access == Access::Write => (false, "discarded"),
        _ if permit.hides_host() => (false, "hidden"),
        (Backing::Ancestor, _) => (false, "denied, but for the way down"),
        (_, Some(Filter::Strip(_))) => (true, "allowed, without its credentials"),
        (_, Some(_)) => (true, "allowed, with its secrets masked"),
        (_, None) => (true, "allowed"),
    }
}

fn fix(policy: &Policy, path: &Path, access: Access, verdict: &Verdict) -> Option<String> {
    let remedy = policy.remedy(path, access, verdict.rule);
    let can_mask = verdict.rule.reason == Reason::SecretName
        && remedy.grant.is_none()
        && !policy.setup().selective
        && policy.is_dotenv(path);
    let verb =
        if can_mask { "allow with --secrets selective, or to bare it allow" } else { "allow" };
    remedy.in_words(verb, |path| policy.setup().dirs.argument(path))
}
