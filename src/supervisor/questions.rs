//! Putting questions to the user one at a time, and acting on the answers.

use std::convert::Infallible;
use std::path::Path;

use anyhow::Result;
use fusejail_mount::Asker;
use fusejail_policy::audit::{Op, Outcome};
use fusejail_policy::engine::{Question, Setup};
use fusejail_policy::manifest::{Declared, Manifest};
use fusejail_policy::permissions::{Admission, Permissions};
use fusejail_policy::root::Root;
use fusejail_policy::session::Actor;
use fusejail_policy::{Access, Answer, Package};
use tokio::sync::{mpsc, oneshot};

use super::Supervisor;
use super::prompt::{self, Reply};
use super::terminal::{Relay, Terminal};

const KEYS: &str = "  [y] this run  [a] always  [n] no  [d] never  [q] no to all the rest";

/// What the user is asked.
pub enum Topic {
    Access(Question),
    /// All that a package's manifest asks for and does not have yet.
    Declared(Package, Vec<Declared>),
    /// Whether a generator that another one composes may run.
    Admission(Package),
}

/// A topic, and what to do once the answer, yes or no, is in the policy.
type Pending = (Topic, Box<dyn FnOnce(bool) + Send>);

/// The way to ask. Where nobody can be asked, each answer is an immediate no.
#[derive(Clone)]
pub struct Questions(mpsc::UnboundedSender<Pending>);

pub struct Inbox(mpsc::UnboundedReceiver<Pending>);

pub fn channel() -> (Questions, Inbox) {
    let (sender, receiver) = mpsc::unbounded_channel();
    (Questions(sender), Inbox(receiver))
}

impl Questions {
    /// Whether the user agreed.
    pub async fn put(&self, topic: Topic) -> bool {
        let (sender, answer) = oneshot::channel();
        let _ = self.0.send((topic, Box::new(move |yes| _ = sender.send(yes))));
        answer.await.unwrap_or(false)
    }
}

impl Asker for Questions {
    fn ask(&self, question: Question, answered: Box<dyn FnOnce() + Send>) {
        // After the run this fails, and dropping the request's reply fails the request.
        let _ = self.0.send((
            Topic::Access(question),
            Box::new(|_| _ = tokio::task::spawn_blocking(answered)),
        ));
    }
}

/// Whether the rules already say yes or no to this access.
fn settled(setup: &Setup, path: &Path, access: Access) -> Option<bool> {
    let refusals = setup.declined.iter().map(|root| (root, false));
    let denies = setup.saved.denies.iter().chain(&setup.session.denies).map(|root| (root, false));
    let grants = setup
        .session
        .grants
        .iter()
        .chain(&setup.saved.grants)
        .chain(&setup.project)
        .map(|root| (root, true));
    let covers = |(root, yes): &(&Root, bool)| {
        path.starts_with(&root.path)
            && if *yes { root.access >= access } else { root.access <= access }
    };
    denies.chain(grants).chain(refusals).find(covers).map(|(_, yes)| yes)
}

impl Supervisor<'_> {
    /// Puts what the command's package declares to the user, before any of its code runs.
    pub(super) async fn offer_declared_access(&self) -> Result<()> {
        let (jail, policy) = (self.jail, self.jail.session.policy());
        let Some((dir, package)) = jail.package_dir.as_ref().zip(jail.package.clone()) else {
            return Ok(());
        };
        let declared = Manifest::read(dir).and_then(|manifest| {
            manifest.map_or(Ok(Vec::new()), |manifest| manifest.declared(&jail.dirs, &jail.project))
        });
        let mut declared = declared.unwrap_or_else(|error| {
            jail.note(error.to_string());
            Vec::new()
        });
        declared.retain(|Declared { root, .. }| {
            let refusal = policy.check_request(root).err();
            refusal
                .iter()
                .for_each(|error| jail.note(format!("declared access was not offered: {error}")));
            refusal.is_none() && settled(policy.setup(), &root.path, root.access).is_none()
        });
        let flags: Vec<_> = declared
            .iter()
            .map(|d| format!("--{} {}", d.root.access, jail.dirs.argument(&d.root.path)))
            .collect();
        let is_missing = declared.iter().any(|declared| !declared.root.path.exists());
        let first = if is_missing { "create what is missing, then " } else { "" };
        let is_open = !declared.is_empty() && !policy.setup().audit_only;
        if is_open && !self.questions.put(Topic::Declared(package, declared)).await {
            jail.note(format!(
                "the package declares access that it was not given; {first}allow with {}",
                flags.join(" ")
            ));
        }
        Ok(())
    }
}

/// Has the user's terminal: relays it to the command, except while it asks.
pub(super) struct Desk<'a> {
    supervisor: &'a Supervisor<'a>,
    inbox: Inbox,
}

impl<'a> Desk<'a> {
    pub fn new(supervisor: &'a Supervisor<'a>, inbox: Inbox) -> Self {
        Self { supervisor, inbox }
    }

    pub async fn serve(mut self) -> Result<Infallible> {
        let mut relay = self.supervisor.terminal.map(Terminal::relay).transpose()?;
        loop {
            let relayed = async {
                match &mut relay {
                    Some(relay) => relay.run().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                closed = relayed => closed.map(|()| self.interrupt(libc::SIGHUP))?,
                Some((topic, answered)) = self.inbox.0.recv() => {
                    let yes = self.settle(&topic, relay.as_ref()).await?;
                    answered(yes);
                }
            }
        }
    }

    fn interrupt(&self, signal: i32) {
        self.supervisor.jail.session.update(|setup| setup.asks = false);
        match self.supervisor.started.get() {
            true => self.supervisor.signal(signal),
            false => self.supervisor.cancelled.set(Some(128 + signal as u8)),
        }
    }

    async fn settle(&self, topic: &Topic, relay: Option<&Relay<'_>>) -> Result<bool> {
        let jail = self.supervisor.jail;
        let policy = jail.session.policy();
        let roots = match topic {
            Topic::Access(Question { wanted, scope, access }) => {
                // An earlier answer about the same folder settles this one too.
                if let Some(yes) = settled(policy.setup(), wanted, *access) {
                    return Ok(yes);
                }
                vec![Root { path: scope.clone(), links: Vec::new(), access: *access }]
            }
            Topic::Declared(_, declared) => declared.iter().map(|d| d.root.clone()).collect(),
            Topic::Admission(_) => Vec::new(),
        };
        let relay = relay.filter(|relay| policy.setup().asks && relay.terminal.is_engaged());
        let (answer, reason) = match relay {
            None => (Answer::No, "not-asked"),
            Some(relay) => match prompt::ask(relay, &self.words(topic)).await {
                Reply::Key(answer) => (answer, answer.id()),
                Reply::Silence => (Answer::No, "timeout"),
                Reply::Interrupt => (Answer::No, "interrupted"),
                Reply::HungUp => (Answer::No, "hung-up"),
            },
        };
        match reason {
            "interrupted" => self.interrupt(libc::SIGINT),
            "hung-up" => self.interrupt(libc::SIGHUP),
            _ => {}
        }
        self.record(topic, &roots, answer, reason)?;
        if let Err(error) = self.apply(topic, &roots, answer) {
            jail.note(format!(
                "the answer holds for this run only, as it could not be saved: {error}"
            ));
            self.apply(topic, &roots, if answer.is_yes() { Answer::Once } else { Answer::No })?;
        }
        Ok(answer.is_yes())
    }

    fn words(&self, topic: &Topic) -> Vec<String> {
        let jail = self.supervisor.jail;
        let who = jail.package_now().map_or("the command".into(), |package| package.label());
        let mut lines = match topic {
            Topic::Access(Question { wanted, scope, access }) => {
                let mut lines =
                    vec![format!("fusejail: {who} wants to {access} {}", jail.dirs.show(wanted))];
                lines.extend(
                    (scope != wanted).then(|| {
                        format!("  Allow it to {access} all of {}?", jail.dirs.show(scope))
                    }),
                );
                lines
            }
            Topic::Declared(package, declared) => {
                let each = declared.iter().map(|d| {
                    format!("  {:5} {}: {}", d.root.access, jail.dirs.show(&d.root.path), d.reason)
                });
                [format!("fusejail: {} asks for this access:", package.label())]
                    .into_iter()
                    .chain(each)
                    .collect()
            }
            Topic::Admission(package) => {
                vec![format!("fusejail: {who} wants to run the generator {}", package.label())]
            }
        };
        lines.push(KEYS.into());
        lines
    }

    fn record(&self, topic: &Topic, roots: &[Root], answer: Answer, reason: &str) -> Result<()> {
        let session = &self.supervisor.jail.session;
        let result = if answer.is_yes() { Outcome::Allowed } else { Outcome::Denied };
        if let Topic::Admission(package) = topic {
            let actor = Actor { package: Some(&package.to_string()), ..Actor::default() };
            session.record(Op::Admit, Path::new(""), result, reason, actor)?;
        }
        Ok(roots.iter().try_for_each(|root| {
            session.record(Op::Answer, &root.path, result, reason, Actor::default())
        })?)
    }

    fn apply(&self, topic: &Topic, roots: &[Root], answer: Answer) -> Result<()> {
        let jail = self.supervisor.jail;
        let mut changed: Vec<_> = roots.iter().map(|root| root.path.clone()).collect();
        match (answer, jail.package_now()) {
            (Answer::Always | Answer::Never, Some(package)) => {
                self.save(topic, roots, answer.is_yes(), &package)?;
                changed.extend(jail.reload());
            }
            _ if answer.is_yes() => {
                jail.session.update(|setup| setup.session.grants.extend_from_slice(roots))
            }
            _ => jail.session.update(|setup| {
                setup.declined.extend_from_slice(roots);
                setup.asks &= answer != Answer::NoToAll;
            }),
        }
        self.supervisor.refresh(changed);
        Ok(())
    }

    /// Saves for the package that the user started, whatever name a question from inside gave.
    fn save(&self, topic: &Topic, roots: &[Root], yes: bool, package: &Package) -> Result<()> {
        let jail = self.supervisor.jail;
        let saved = Permissions::update(&jail.dirs, |edit| {
            if let Topic::Admission(composed) = topic {
                edit.admit(composed, if yes { Admission::Allowed } else { Admission::Blocked });
            }
            let save = |root| {
                if yes { edit.grant(root, Some(package)) } else { edit.deny(root, Some(package)) }
            };
            Ok(roots.iter().map(save).collect::<Vec<_>>())
        })?;
        let versions = match (yes, package.series()) {
            (true, Some(_)) if jail.package.as_ref().is_some_and(|it| it.series().is_none()) => {
                format!("{}, which applies when the command names that version", package.label())
            }
            (true, Some(_)) => package.label(),
            (true, None) => {
                format!("every version of {}, as its version is not known", package.label())
            }
            (false, _) => package.at(None).label(),
        };
        for root in roots {
            let (what, path) = (if yes { "grant" } else { "deny" }, jail.dirs.argument(&root.path));
            jail.note(format!(
                "saved a {} {what} for {versions}; undo with: fusejail revoke {path}",
                root.access
            ));
        }
        jail.adopt(saved.into_iter().filter(|_| yes));
        Ok(())
    }
}
