//! Putting questions to the user on the terminal, one at a time.

use std::convert::Infallible;

use anyhow::Result;
use fusejail_policy::Answer;
use fusejail_policy::asking::{Asker, Topic, Wanted};
use fusejail_policy::manifest::{Declared, Manifest};
use fusejail_policy::session::Actor;
use tokio::sync::{mpsc, oneshot};

use super::Supervisor;
use super::prompt::{self, Reply};
use super::terminal::{Relay, Terminal};

pub(super) const KEYS: &str =
    "  [y] this run  [a] always  [n] no  [d] never  [q] no to all the rest";
const UNSAVED_KEYS: &str = "  [y] yes, just this  [n] no  [q] no to all the rest";

/// A topic, and what to do once the answer, yes or no, is in the policy.
type Pending = (Box<dyn Topic>, Box<dyn FnOnce(bool) + Send>);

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
    pub async fn put(&self, topic: Box<dyn Topic>) -> bool {
        let (sender, answer) = oneshot::channel();
        let _ = self.0.send((topic, Box::new(move |yes| _ = sender.send(yes))));
        answer.await.unwrap_or(false)
    }
}

impl Asker for Questions {
    fn ask(&self, topic: Box<dyn Topic>, answered: Box<dyn FnOnce(bool) + Send>) {
        let answered = move |yes| _ = tokio::task::spawn_blocking(move || answered(yes));
        // After the run this fails, and dropping a request's reply fails the request.
        let _ = self.0.send((topic, Box::new(answered)));
    }
}

impl Supervisor<'_> {
    /// Puts what the command's package declares to the user, before any of its code runs.
    pub(super) async fn offer_declared_access(&self) -> Result<()> {
        let (jail, policy) = (self.jail, self.jail.session.policy());
        let Some(dir) = &jail.package_dir else { return Ok(()) };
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
            refusal.is_none() && policy.settled(&root.path, root.access).is_none()
        });
        let flags: Vec<_> = declared
            .iter()
            .map(|d| format!("--{} {}", d.root.access, jail.dirs.argument(&d.root.path)))
            .collect();
        let is_missing = declared.iter().any(|declared| !declared.root.path.exists());
        let first = if is_missing { "create what is missing, then " } else { "" };
        let is_open = !declared.is_empty() && !policy.setup().audit_only;
        if is_open && !self.questions.put(Box::new(Wanted::Declared(declared))).await {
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
                    let yes = self.settle(&*topic, relay.as_ref()).await?;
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

    async fn settle(&self, topic: &dyn Topic, relay: Option<&Relay<'_>>) -> Result<bool> {
        let jail = self.supervisor.jail;
        if let Some(yes) = topic.settled(&jail.session) {
            return Ok(yes);
        }
        // It names, and saves for, the package that the user started, whoever claims to ask.
        let package = jail.package_now();
        let who = package.as_ref().map_or("the command".into(), |package| package.label());
        let mut lines = topic.words(&who, &jail.dirs);
        lines.push(if topic.can_be_saved() { KEYS } else { UNSAVED_KEYS }.into());
        let asks = jail.session.policy().setup().asks;
        let no = |cause| (Answer::No, Some(cause));
        let answer = match relay.filter(|relay| asks && relay.terminal.is_engaged()) {
            None => no("not-asked"),
            Some(relay) => match prompt::ask(relay, &lines).await {
                Reply::Key(answer) => (answer, None),
                Reply::Silence => no("timeout"),
                Reply::Interrupt => {
                    self.interrupt(libc::SIGINT);
                    no("interrupted")
                }
                Reply::HungUp => {
                    self.interrupt(libc::SIGHUP);
                    no("hung-up")
                }
            },
        };
        match jail.session.answer(topic, answer, package.as_ref(), Actor::default())? {
            Ok(saved) => saved.into_iter().for_each(|note| jail.note(note)),
            Err(error) => jail.note(format!(
                "the answer holds for this run only, as it could not be saved: {error}"
            )),
        }
        self.supervisor.refresh([topic.paths(), jail.reload()].concat());
        Ok(answer.0.is_yes())
    }
}
