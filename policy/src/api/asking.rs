//! Putting questions to the host's prompter, and acting on the answers.

use std::path::Path;

use super::judge::Stop;
use super::local::{Local, Who};
use super::target::{Disk, Target};
use super::{Answer, Question, Remember, Scope, Subject, denial};
use crate::audit::{Op, Outcome};
use crate::disk::Tree;
use crate::manifest::{Declared, Manifest};
use crate::permissions::{Admission, Permissions};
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
        let root = Root { path: question.scope, links: Vec::new(), access: question.access };
        let scope = Scope::new(&root.path, root.access);
        let subject = Subject::Access { wanted: question.wanted, scope };
        let answer = self.ask(subject, who, remember).await;
        self.apply(answer, &[root], who)?;
        finish(attempt(false))
    }

    pub async fn admit(&self, package: &Package) -> Result<()> {
        let who = Who::new(Some(package.clone()));
        let mut answered = self.turn.lock().await;
        let earlier = answered.iter().find(|(known, _)| {
            known.name() == package.name()
                && (known.version().is_none() || known.series() == package.series())
        });
        let earlier = earlier.map(|(_, yes)| *yes);
        let saved = self.reload(&Who::default())?.admission(package);
        let policy = self.session.policy();
        let (yes, reason) = match (saved, earlier) {
            (Some(Admission::Blocked), _) => (false, "blocked"),
            (Some(Admission::Allowed), _) => (true, "allowed"),
            (None, Some(yes)) => (yes, if yes { Answer::Once } else { Answer::No }.id()),
            _ if policy.setup().audit_only => {
                let (path, actor) = (Path::new(""), who.actor(false));
                return self.session.record(
                    Op::Admit,
                    path,
                    Outcome::WouldDeny,
                    "not-admitted",
                    actor,
                );
            }
            _ if !policy.setup().asks => (false, "not-admitted"),
            _ => {
                let answer = self.ask(Subject::Admission, &who, Remember::Saved).await;
                answered.push((package.clone(), answer.is_yes()));
                if let Answer::Always | Answer::Never = answer {
                    let admission =
                        if answer.is_yes() { Admission::Allowed } else { Admission::Blocked };
                    Permissions::update(&self.dirs, |edit| {
                        edit.admit(package, admission);
                        Ok(())
                    })?;
                }
                (answer.is_yes(), answer.id())
            }
        };
        self.record(Op::Admit, Path::new(""), yes, reason, &who)?;
        if yes {
            Ok(())
        } else {
            Err(denial::admission(package, matches!(reason, "blocked" | "never")))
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
        let (roots, scopes): (Vec<_>, Vec<_>) = (declared.into_iter().filter(needs_answer))
            .map(|Declared { root, reason }| {
                (root.clone(), (Scope::new(root.path, root.access), reason))
            })
            .unzip();
        if roots.is_empty() {
            return Ok(());
        }
        let answer = self.ask(Subject::Declared { scopes }, &who, Remember::Saved).await;
        self.apply(answer, &roots, &who)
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
        policy.check_root(&root)?;
        self.record(Op::Admit, folder, true, "toolchain", who)?;
        self.session.update(|setup| match project.is_some_and(|path| path.starts_with(folder)) {
            // What is around the project is the user's own, so its secrets stay protected.
            true => setup.session.grants.push(root),
            false => setup.toolchains.push(root),
        });
        Ok(())
    }

    async fn ask(&self, subject: Subject, who: &Who, remember: Remember) -> Answer {
        let Some(prompter) = &self.prompter else { return Answer::No };
        let can_save = remember == Remember::Saved && who.package.is_some();
        match prompter.ask(Question { subject, generator: who.package.clone(), can_save }).await {
            Answer::Always if !can_save => Answer::Once,
            Answer::Never if !can_save => Answer::No,
            Answer::NoToAll => {
                self.session.update(|setup| setup.asks = false);
                Answer::NoToAll
            }
            answer => answer,
        }
    }

    fn apply(&self, answer: Answer, roots: &[Root], who: &Who) -> Result<()> {
        for root in roots {
            self.record(Op::Answer, &root.path, answer.is_yes(), answer.id(), who)?;
        }
        if !matches!(answer, Answer::Always | Answer::Never) {
            self.session.update(|setup| match answer.is_yes() {
                true => setup.session.grants.extend_from_slice(roots),
                false => setup.declined.extend_from_slice(roots),
            });
            return Ok(());
        }
        Permissions::update(&self.dirs, |edit| {
            for root in roots {
                match answer.is_yes() {
                    true => edit.grant(root, who.package.as_ref()),
                    false => edit.deny(root, who.package.as_ref()),
                };
            }
            Ok(())
        })?;
        self.reload(who).map(drop)
    }
}
