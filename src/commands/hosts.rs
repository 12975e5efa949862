//! What `grant`, `deny`, `revoke`, `grants` and `why` do for a host.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use fusejail_policy::Package;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::hosts::{HostPattern, HostReason, Reach, SavedHost};
use fusejail_policy::options::{Network, SavedOptions};
use fusejail_policy::text::shell_word;

use super::grants::audience;
use crate::jail::Invocation;
use crate::registries::{self, Sources};
use crate::say;

/// Saves `host` under the option `key`.
pub(super) fn save(
    key: &'static str,
    host: HostPattern,
    package: Option<Package>,
) -> Result<ExitCode> {
    let dirs = Dirs::from_env()?;
    let every = SavedOptions::load(&dirs)?.tables.every.without_aliases();
    let network = every.values("network").last();
    ensure!(
        package.is_some() || network.is_none_or(|saved| saved != "open"),
        "{} saves the open network, on which no host is told from another; \
         change that to `network = \"guarded\"` first",
        dirs.show(&SavedOptions::file(&dirs))
    );
    SavedOptions::update(&dirs, |edit| edit.set(package.as_ref(), key, &host.to_string()))?;
    let saved = SavedHost { key, host, package };
    say(format_args!(
        "fusejail: {} {}",
        if saved.is_deny() { "denied" } else { "granted" },
        describe(&saved)
    ));
    match network {
        Some(saved) if saved == "guarded" => {}
        Some(saved) if saved == "off" => say("  but the saved network is off, and stays off"),
        _ => say("  such runs now use the guarded network, unless they pass --network"),
    }
    let overrides = |deny: &SavedHost| {
        deny.key == "deny-host"
            && (deny.package.is_none()
                || deny.package == saved.package.as_ref().map(|it| it.at(None)))
            && saved.host.destination().is_some_and(|to| deny.host.forbids(&to))
    };
    for deny in SavedHost::all(&dirs)?.iter().filter(|deny| !saved.is_deny() && overrides(deny)) {
        let host = shell_word(deny.host.to_string());
        say(format_args!(
            "  but a saved deny overrides it; to lift that: fusejail revoke --host {host}"
        ));
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn revoke(host: &HostPattern) -> Result<ExitCode> {
    let dirs = Dirs::from_env()?;
    let mut meant = SavedHost::all(&dirs)?;
    meant.retain(|saved| saved.host == *host);
    if meant.is_empty() {
        say(format_args!("fusejail: no grant or deny is saved for {host}; see: fusejail grants"));
        return Ok(ExitCode::FAILURE);
    }
    let is_meant = |written: &str| written.parse().is_ok_and(|it: HostPattern| it == *host);
    SavedOptions::update(&dirs, |edit| {
        meant.iter().for_each(|saved| _ = edit.remove(saved.package.as_ref(), saved.key, is_meant));
    })?;
    for saved in &meant {
        say(format_args!("fusejail: removed the {} of {}", kind(saved), describe(saved)));
    }
    Ok(ExitCode::SUCCESS)
}

/// Answers by the rules of the guarded network, which naming a host implies.
pub(super) fn why(invocation: &Invocation, host: &HostPattern, sends: bool) -> Result<ExitCode> {
    let to = host.destination().context("name one host to ask about, without *")?;
    let (network, mut out) = (invocation.options.network, io::stdout().lock());
    let wish = if sends { "send to" } else { "connect to" };
    if network == Network::Off {
        writeln!(out, "denied: {wish} {to}\n  rule: the network is off")?;
        return Ok(ExitCode::FAILURE);
    }
    let sources = Sources::from_env(&invocation.dirs, &invocation.writable);
    let (rules, _) = registries::rules(&invocation.options, &sources);
    let verdict = rules.decide(&to);
    let (result, refusal) = match verdict.reach {
        Reach::Nothing => ("denied", Some(verdict.reason)),
        Reach::Download if sends && rules.denies_uploads(&to) => {
            ("denied", Some(HostReason::UploadDenied))
        }
        Reach::Download if sends => ("denied", Some(HostReason::Upload)),
        Reach::Download => ("allowed, for downloads only", None),
        Reach::Https => ("allowed, over HTTPS", None),
        Reach::Anything => ("allowed", None),
    };
    let rule = refusal.unwrap_or(verdict.reason);
    writeln!(out, "{result}: {wish} {to}\n  rule: {}: {}", rule.id(), rule.advice(&to))?;
    if network == Network::Open {
        writeln!(
            out,
            "  that is with --network guarded; the open network, which is in force, allows every host"
        )?;
    }
    Ok(ExitCode::from(u8::from(refusal.is_some())))
}

pub(super) fn kind(saved: &SavedHost) -> &'static str {
    if saved.is_deny() { "deny" } else { "grant" }
}

/// What of the host the rule is about.
pub(super) fn access(saved: &SavedHost) -> &'static str {
    match saved.key {
        "download-host" => "download",
        "deny-upload" => "upload",
        _ => "connect",
    }
}

/// Such as `downloads from example.com for every run`.
fn describe(saved: &SavedHost) -> String {
    let what = match access(saved) {
        "download" => "downloads from",
        "upload" => "uploads to",
        _ => "connections to",
    };
    format!("{what} {} for {}", saved.host, audience(saved.package.as_ref()))
}
