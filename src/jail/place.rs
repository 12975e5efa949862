//! Choosing where a run works: in its folder, in the workspace around that, or in new folders.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::{NewFolders, Setup};
use fusejail_policy::options::{Layer, RunOptions};
use fusejail_policy::place::{Answers, Offer, Workspace};
use fusejail_policy::root::Root;
use fusejail_policy::{Access, Answer};

/// Shows a question before the run. Gives `None` if there is nobody to ask.
pub type Ask = fn(&[String]) -> Result<Option<Answer>>;

#[derive(Clone, Default)]
pub struct Place {
    /// What the run works in, instead of the folder that it was given.
    pub taken: Option<Offer>,
    /// The workspace around that folder, if the run is kept out of it.
    pub hidden: Option<Workspace>,
    pub notes: Vec<String>,
    /// Whether the user said no to all further questions.
    pub stops_asking: bool,
}

/// What the choice depends on.
pub struct Choice<'a> {
    pub dirs: &'a Dirs,
    /// The named project, or else the current folder.
    pub folder: &'a Path,
    pub flags: &'a Layer,
    pub options: &'a RunOptions,
    /// What grants make writable anyway.
    pub granted: &'a [PathBuf],
    /// Whether a command will start there, in a folder that the user did not name.
    pub may_be_new: bool,
    /// Whether the user named the folder, which wins over all that is saved.
    pub is_named: bool,
}

impl Choice<'_> {
    pub fn make(&self, ask: Option<Ask>) -> Result<Place> {
        let Self { dirs, folder, options, .. } = *self;
        let is_flag = |key| self.flags.values(key).any(|value| value == "true");
        if is_flag("new") && is_flag("workspace") {
            bail!("--new and --workspace name different places to work in; leave out one of them");
        }
        let counts = |key, is_set| is_set && (!self.is_named || is_flag(key));
        let is_open = |path: &Path| self.granted.iter().any(|root| path.starts_with(root));
        let workspace = Workspace::around(folder, dirs);
        let mut place = Place::default();
        if counts("new", options.new) && !is_flag("workspace") {
            place.taken = Some(Offer::New(folder.to_owned()));
        } else if counts("workspace", options.workspace) && workspace.is_some() {
            return Ok(Place { taken: workspace.map(Offer::Workspace), ..place });
        }
        let workspace = workspace.filter(|it| !it.folders().all(|folder| is_open(folder)));
        let new = || Offer::new_in(folder, dirs).filter(|_| self.may_be_new && !is_open(folder));
        let offer = || workspace.clone().map(Offer::Workspace).or_else(new);
        if let Some(offer) = place.taken.is_none().then(offer).flatten()
            && self.is_accepted(&offer, ask, &mut place)?
        {
            return Ok(Place { taken: Some(offer), ..place });
        }
        Ok(Place { hidden: workspace, ..place })
    }

    fn is_accepted(&self, offer: &Offer, ask: Option<Ask>, place: &mut Place) -> Result<bool> {
        let dirs = self.dirs;
        if !self.options.no_saved_options
            && let Some(yes) = Answers::load(dirs)?.to(offer).filter(|yes| !yes || !self.is_named)
        {
            return Ok(yes);
        }
        let Some(ask) = ask.filter(|_| !self.options.no_prompt) else { return Ok(false) };
        let Some(answer) = ask(&offer.words(self.folder, dirs))? else { return Ok(false) };
        place.stops_asking = answer == Answer::NoToAll;
        if let Answer::Always | Answer::Never = answer {
            let when = if answer.is_yes() { "always" } else { "never" };
            let (option, folder) = (offer.option(), dirs.argument(offer.folder()));
            place.notes.push(match Answers::save(dirs, offer, answer.is_yes()) {
                Ok(()) => {
                    format!("saved: {when} --{option} there; undo with: fusejail revoke {folder}")
                }
                Err(error) => {
                    format!("the answer holds for this run only, as it could not be saved: {error}")
                }
            });
        }
        Ok(answer.is_yes())
    }
}

impl Place {
    /// The workspace that the run works in.
    pub fn workspace(&self) -> Option<&Workspace> {
        if let Some(Offer::Workspace(workspace)) = &self.taken { Some(workspace) } else { None }
    }

    /// What it makes writable, if that is not the folder that the run was given.
    pub fn writable(&self) -> Option<Vec<PathBuf>> {
        let folders = self.workspace().into_iter().flat_map(Workspace::folders);
        self.taken.is_some().then(|| folders.cloned().collect())
    }

    /// Puts it into a setup whose project is the folder that the run was given.
    pub fn apply(&self, setup: &mut Setup) {
        let writable =
            |path: &PathBuf| Root { path: path.clone(), links: Vec::new(), access: Access::Write };
        match &self.taken {
            Some(Offer::Workspace(Workspace { root, repository, .. })) => {
                let links = setup.project.take().map(|given| given.links).unwrap_or_default();
                setup.project = Some(Root { links, ..writable(root) });
                setup.session.grants.extend(repository.iter().map(writable));
            }
            Some(Offer::New(parent)) => {
                setup.project = None;
                setup.new_folders = Some(NewFolders { parent: parent.clone(), made: Vec::new() });
            }
            None => {}
        }
    }
}
