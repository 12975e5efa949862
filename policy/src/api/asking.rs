//! Putting questions to the host's prompter.

use std::path::Path;

use super::judge::Stop;
use super::local::{Local, Who};
use super::target::{Disk, Target};
use super::{Answer, Question, Remember, Scope, Subject, denial};
use crate::asking::{Admit, Admitted, Topic, Wanted};
use crate::audit::Op;
use crate::disk::Tree;
use crate::manifest::{Declared, Manifest};
use crate::root::Root;
use crate::{Access, Package, Result};

impl Local {
    /// Runs `attempt`, and asks the user if that could help. It is told whether it may ask.
    pub async fn settle<T>(
        &self,
        who: &Who,
        remember: Remember,
        attempt: impl Fn(bool) -> Result<T, Stop>,
    ) -> Result<T> {
        let finish = |outcome: Result<T, Stop>| outcome.map_err(|stop| self.error(who, stop));
        match attempt(true) {
            Err(Stop::Ask(_)) => {}
            outcome => return finish(outcome),
        }
        let _turn = self.turn.lock().await;
        // The answer to an earlier question may have settled this one too.
        let question = match attempt(true) {
            Err(Stop::Ask(question)) => question,
            outcome => return finish(outcome),
        };
        let scope = Scope::new(&question.scope, question.access);
        let subject = Subject::Access { wanted: question.wanted.clone(), scope };
        self.ask(&Wanted::Reached(question), subject, who, remember).await?;
        finish(attempt(false))
    }

    pub async fn admit(&self, package: &Package) -> Result<()> {
        let named = self.turn.lock().await;
        self.reload(&Who::default())?;
        let is_named = named.iter().any(|named| named.includes(package));
        let mut admitted = self.session.admit(package, is_named)?;
        if admitted == Admitted::Ask {
            let (topic, who) = (Admit(package.clone()), Who::new(Some(package.clone())));
            self.ask(&topic, Subject::Admission, &who, Remember::Saved).await?;
            admitted = self.session.admitted(package, is_named)?;
        }
        match admitted {
            Admitted::Yes => Ok(()),
            _ => Err(denial::admission(package, admitted == Admitted::Blocked)),
        }
    }

    /// Makes an admitted package's folder readable, and asks about the access that it declares.
    pub async fn open_package(&self, tree: &Tree, manifest: &Manifest) -> Result<()> {
        let who = Who::new(Some(manifest.package.clone()));
        let _turn = self.turn.lock().await;
        self.refresh(&who)?;
        let project = self.session.policy().setup().project.clone().map(|root| root.path);
        let declared =
            manifest.declared(&self.dirs, project.as_deref().unwrap_or(Path::new("")))?;
        self.make_readable(&manifest.dir, project.as_deref(), &who)?;

        let needs_answer = |declared: &Declared| {
            let target = Target::at(tree, declared.root.path.clone());
            let facts = Disk::new(tree, &self.session, &target);
            self.judge(&facts, &who, true).would_ask(&declared.root)
        };
        let open: Vec<_> = declared.into_iter().filter(needs_answer).collect();
        if open.is_empty() {
            return Ok(());
        }
        let shown = |it: &Declared| (Scope::new(&it.root.path, it.root.access), it.reason.clone());
        let subject = Subject::Declared { scopes: open.iter().map(shown).collect() };
        self.ask(&Wanted::Declared(open), subject, &who, Remember::Saved).await
    }

    fn make_readable(&self, folder: &Path, project: Option<&Path>, who: &Who) -> Result<()> {
        let root = Root { path: folder.to_owned(), links: Vec::new(), access: Access::Read };
        let policy = self.session.policy();
        let is_open = project.is_some_and(|project| folder.starts_with(project))
            || policy.setup().toolchains.contains(&root);
        // A stray package.json must not open the whole home folder.
        if is_open || self.dirs.home().starts_with(folder) {
            return Ok(());
        }
        policy.check_toolchain(&root)?;
        self.record(Op::Admit, folder, true, "toolchain", who)?;
        self.session.update(|setup| match project.is_some_and(|path| path.starts_with(folder)) {
            // What is around the project is the user's own, so its secrets stay protected.
            true => setup.session.grants.push(root),
            false => setup.toolchains.push(root),
        });
        Ok(())
    }

    /// Has `topic` shown as `subject`, and acts on the answer.
    async fn ask(
        &self,
        topic: &dyn Topic,
        subject: Subject,
        who: &Who,
        remember: Remember,
    ) -> Result<()> {
        let saver = who.package.as_ref().filter(|_| remember == Remember::Saved);
        let question =
            Question { subject, generator: who.package.clone(), can_save: saver.is_some() };
        let answer = match &self.prompter {
            Some(prompter) => prompter.ask(question).await,
            None => Answer::No,
        };
        self.session.answer(topic, (answer, None), saver, who.actor(false))?.map(drop)
    }
}
