//! A run's guarded network: its rules, its tokens, and what the command is given to work with it.

mod asker;
mod trust;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use fusejail_network::{Guard, Options};
use fusejail_policy::Access;
use fusejail_policy::asking::Asker;
use fusejail_policy::engine::Setup;
use fusejail_policy::hosts::{
    Credential, Gate, HostReason, HostRules, Token, TokenRule, Watched, stand_in_for,
};
use fusejail_policy::root::Root;
use fusejail_policy::settings::Format;
use tempfile::TempDir;

use self::asker::{Desk, Wishes};
use self::trust::{Issued, Trust};
use super::{Invocation, Jail};
use crate::defaults::environment::Cleaned;
use crate::registries::learning::Teacher;
use crate::registries::{self, Settings, Sources};

/// The user's proxy is used outside. The command must not try to.
const PROXIES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

/// All of a guarded network that is made before the jail is.
pub struct Plan {
    rules: HostRules,
    settings: Settings,
    tokens: Vec<Token>,
    trust: Trust,
    teacher: Option<Teacher>,
    notes: Vec<String>,
}

pub struct Guarded {
    pub guard: Guard,
    overlay: Option<(PathBuf, PathBuf)>,
    _trust: TempDir,
}

impl Plan {
    /// Also changes the command's `environment`. In a trial, any web host may be downloaded from.
    pub fn new(invocation: &Invocation, environment: &mut Cleaned, is_trial: bool) -> Result<Self> {
        let (dirs, options, writable) =
            (&invocation.dirs, &invocation.options, &invocation.writable);
        let sources = Sources::from_env(dirs, writable);
        let (mut rules, settings) = registries::rules(options, &sources);
        rules.is_learning = is_trial;
        let trust = Trust::new(&sources, &settings)?;

        let mut variables: BTreeMap<_, _> = environment.vars.drain(..).collect();
        variables.retain(|name, _| !PROXIES.iter().any(|proxy| name.eq_ignore_ascii_case(proxy)));
        // This also keeps tools from a proxy that their settings name.
        variables.extend(["no_proxy", "NO_PROXY"].map(|name| (name.into(), "*".into())));
        variables.extend(trust.variables.iter().map(|(name, value)| (name.into(), value.clone())));
        let java = variables.entry("JAVA_TOOL_OPTIONS".into()).or_default();
        java.push(if java.is_empty() { "" } else { " " });
        java.push(&trust.java_options);

        let is_passed = |name: &str| options.env.iter().any(|passed| passed.0 == name);
        let mut stand_ins = BTreeMap::new();
        let (mut tokens, mut notes) = (Vec::new(), Vec::new());
        for rule @ TokenRule { variable, host } in &options.token {
            let Some(value) = sources.variable(variable).map(str::trim) else {
                // A saved rule is for whenever the variable is set, so only a typed one is a slip.
                let mut typed = invocation.typed().values("token");
                if typed
                    .any(|it| it.to_string_lossy().parse().is_ok_and(|it: TokenRule| it == *rule))
                {
                    notes.push(format!(
                        "--token {rule}: {variable} is not set, so no token was added"
                    ));
                }
                continue;
            };
            if Credential::new(value.into()).is_none() {
                bail!(
                    "--token {variable}: its value cannot be sent in a header; it must be one line of ASCII"
                );
            }
            if is_passed(variable) {
                bail!(
                    "--env {variable} would give the command what --token keeps from it; leave out one of them"
                );
            }
            let stand_in = stand_ins.entry(variable).or_insert_with(|| stand_in_for(value)).clone();
            tokens.push(Token { host: host.clone(), stand_in, value: value.into() });
        }
        for name in settings.secret_variables.iter().filter(|name| !is_passed(name)) {
            stand_ins.entry(name).or_insert_with(|| stand_in_for(""));
        }
        environment.dropped.retain(|name| {
            let is_replaced = |known: &str| name.eq_ignore_ascii_case(known);
            !stand_ins.keys().map(|it| it.as_str()).chain(PROXIES).any(is_replaced)
        });
        variables.extend(stand_ins.into_iter().map(|(name, it)| (OsString::from(name), it.into())));
        environment.vars.extend(variables);

        let program = invocation.command.first().map_or(Path::new(""), Path::new);
        let teacher = (!is_trial)
            .then(|| Teacher::new(dirs, writable, &rules, options.launcher).beside(program));
        Ok(Self { rules, settings, tokens, trust, teacher, notes })
    }

    /// Lets the command read the files that its variables now name, and gives its tools a stand-in
    /// for each credential that their settings hold.
    pub fn show_to(&self, setup: &mut Setup) {
        setup.adds_logins = true;
        for (root, format) in &mut setup.settings {
            *format = match *format {
                _ if !self.settings.secret_files.contains(&root.path) => continue,
                Some(Format::Npmrc) => Some(Format::NpmrcStandIns),
                Some(Format::Plain) => Some(Format::PlainStandIns),
                other => other,
            };
        }
        // As a root of its own, the bundle keeps under every launcher the path that wget is given.
        let places = self.trust.bundle.ancestors().take(2).map(Path::to_owned);
        let root = |path| (Root { path, links: Vec::new(), access: Access::Read }, None);
        setup.settings.extend(places.map(root));
    }

    /// Starts the guard, for [`Jail::guard`] to give to the launcher.
    pub fn start(self, jail: &Jail, questions: Arc<dyn Asker>) -> Result<()> {
        let Self { rules, settings, tokens, trust, teacher, notes } = self;
        notes.into_iter().for_each(|note| jail.note(note));
        let watched = (!jail.options.no_saved_options)
            .then(|| Watched::new(&jail.dirs, jail.package.as_ref()));
        let gate = Arc::new(Gate::new(
            Arc::clone(&jail.session),
            jail.package.as_ref(),
            rules,
            watched.transpose()?,
        ));
        let (session, dirs) = (Arc::clone(&jail.session), jail.dirs.clone());
        let desk = Desk { session, questions, teacher, dirs, is_quiet: jail.options.quiet };
        let issued = trust.issuing.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
        let Issued { authority, users } = issued.context("cannot make the run's certificate")?;
        let guard = Guard::start(Options {
            asker: Arc::new(Wishes::start(Arc::clone(&gate), desk)?),
            gate: Arc::clone(&gate),
            authority,
            registries: settings.registries,
            tokens,
            trusted: users,
            trusted_folders: trust.users_folders,
        });
        let guard = guard.context("cannot start the guarded network")?;
        let overlay = Some(trust.bundle).zip(trust.system);
        let guarded = Guarded { guard, overlay, _trust: trust.folder };
        let _ = (jail.gate.set(gate), jail.guarded.set(guarded));
        Ok(())
    }
}

impl Jail {
    /// Where the command's lookups and connections go, if the network is guarded.
    pub fn guard(&self) -> Option<&Guard> {
        self.guarded.get().map(|guarded| &guarded.guard)
    }

    /// The certificates that a guarded command trusts, and the system's file whose place they take
    /// for a program that is started without the variables.
    pub fn trust_overlay(&self) -> Option<(OsString, OsString)> {
        let (bundle, system) = self.guarded.get()?.overlay.clone()?;
        Some((bundle.into(), system.into()))
    }

    /// Completes the log once the command has ended. A trial writes the hosts that it found to `learnt`.
    pub fn end_network(&self, learnt: Option<&Path>) -> Result<()> {
        let Some((guard, gate)) = self.guard().zip(self.gate.get()) else { return Ok(()) };
        guard.finish();
        let Some(file) = learnt.map(PathBuf::from) else { return Ok(()) };
        let reached = gate.tally().reached.clone();
        let found = reached.iter().filter(|to| gate.decide(to).reason == HostReason::Learnt);
        Ok(std::fs::write(file, found.map(|to| format!("{}\n", to.pattern())).collect::<String>())?)
    }
}
