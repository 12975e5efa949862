//! Gathering what a diff shows, and saying where it could mislead.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use fusejail_policy::root::Rules;
use fusejail_policy::text::{counted, shell_word};
use fusejail_store::stage::{Direction, Error, Selection};

use super::binary::BlobIds;
use super::masking::Masking;
use super::render::{Diff, Form, LeftOut};
use super::{Review, failure, paged, tree};
use crate::say;

impl Review {
    /// What is pending of a stage, and otherwise what the run did.
    fn shown_direction(&self) -> Direction {
        let first = if self.stage.is_staged() { Direction::Apply } else { Direction::Undo };
        if self.stage.can(first) { first } else { first.opposite() }
    }

    fn gather(
        &self,
        form: Form,
        chosen: &Selection,
        has_overview: bool,
    ) -> Result<(Diff, Vec<PathBuf>), Error> {
        let direction = self.shown_direction();
        self.stage.verify(&mut |_| {})?;
        let changes = self.stage.changes(direction)?;
        let list = |file_by_file| {
            let mut entries = self.stage.list(&changes, direction, file_by_file)?;
            entries.retain(|path, _| chosen.covers(path));
            Ok::<_, Error>(entries)
        };
        let overview = has_overview.then(|| list(false)).transpose()?;
        let is_pending_stage = self.stage.is_staged() && direction == Direction::Apply;
        let rules = (!is_pending_stage).then(|| self.stage.rules()).transpose()?;
        let diff = Diff {
            entries: list(true)?,
            names: self.names.clone(),
            form,
            open: chosen.only.clone(),
            overview: overview.map(|entries| tree::Tree::of(&entries, &self.names, &self.executed)),
            masking: rules.map(|rules| Masking::new(&rules.policy(&self.dirs, Rules::default()))),
            ids: BlobIds::for_folder(&self.names.project),
        };
        let mut outdated = self.stage.outdated(changes);
        outdated.retain(|path| chosen.covers(path));
        Ok((diff, outdated))
    }

    /// Writes the chosen changes to stdout. Says whether there were any.
    pub fn diff(self, form: Form, chosen: &Selection) -> Result<bool> {
        let gathered = self.gather(form, chosen, form == Form::Screen);
        let (diff, outdated) = gathered.map_err(|error| failure(&self.id, "show", error))?;
        let (direction, lost) = (self.shown_direction(), self.stage.lost());
        // A pager that is left open must not keep others from the stage.
        drop(self.stage);
        if diff.entries.is_empty() && !chosen.is_all() {
            say(format_args!("fusejail: run {} has no change there", self.id));
            return Ok(false);
        }
        let mut left_out = LeftOut::default();
        paged(&self.names.project, |out| diff.write(out, &mut left_out))?;
        left_out.tell(form);
        self.names.tell_lost(&lost, "shown");
        if let Some(first) = outdated.first() {
            let effect = match direction {
                Direction::Apply => "this diff would take that back, so `apply` refuses",
                Direction::Undo => "this diff includes that, and `undo` refuses",
            };
            let (files, first) = (counted(outdated.len(), "file"), self.names.show(first));
            say(format_args!("fusejail: {files} changed since the run, such as {first}; {effect}"));
        }
        let project = &self.names.project;
        let top = project.ancestors().find(|folder| folder.join(".git").exists());
        let below = top.and_then(|top| project.strip_prefix(top).ok());
        if let Some(below) = below.filter(|it| form == Form::Patch && !it.as_os_str().is_empty()) {
            say(format_args!(
                "fusejail: the project is part of a larger repository, so use: git apply --directory={}",
                shell_word(below)
            ));
        }
        Ok(true)
    }

    /// For the question at the end of a run, which has shown the overview.
    pub(super) fn show_diff(&self) -> Result<()> {
        let gathered = self.gather(Form::Screen, &Selection::default(), false);
        let (diff, _) = gathered.map_err(|error| failure(&self.id, "show", error))?;
        let mut left_out = LeftOut::default();
        match io::stdout().is_terminal() {
            true => paged(&self.names.project, |out| diff.write(out, &mut left_out))?,
            false => diff.write(&mut io::stderr(), &mut left_out)?,
        }
        left_out.tell(Form::Screen);
        Ok(())
    }
}
