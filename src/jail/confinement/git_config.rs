//! The user's git settings under the sandbox launcher, where a condition such as
//! `includeIf "gitdir:/home/me/work/"` would match no repository. git is given adjusted copies.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use fusejail_policy::engine::{Facts, Intent};
use fusejail_policy::path::resolve;
use fusejail_policy::session::Actor;
use fusejail_policy::settings::{Format, git_includes};

use crate::jail::Jail;
use crate::launch::sandbox::within;

const CONDITIONS: [&str; 2] = ["\"gitdir:", "\"gitdir/i:"];
/// Where the copies are, in private space.
const FOLDER: &str = "/var/tmp/.gitconfig";
const MAX_COPIES: usize = 64;

struct Copier<'a> {
    jail: &'a Jail,
    facts: &'a dyn Facts,
    top: &'a str,
    folder: PathBuf,
    copies: usize,
}

/// The variable that leads git to the copies, if any are needed.
pub fn adjusted(jail: &Jail, facts: &dyn Facts, top: &Path) -> Option<(OsString, OsString)> {
    let policy = jail.session.policy();
    let has_condition = |path: &Path| {
        let text = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        CONDITIONS.iter().any(|start| text.contains(&format!("{start}/")))
    };
    let mut files = policy.setup().settings.iter().filter(|it| it.1 == Some(Format::GitConfig));
    files.find(|(root, _)| has_condition(&root.path))?;

    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let home = jail.dirs.home();
    let global = variable("GIT_CONFIG_GLOBAL").map(|named| vec![named]).unwrap_or_else(|| {
        let settings = variable("XDG_CONFIG_HOME").unwrap_or(home.join(".config"));
        vec![settings.join("git/config"), home.join(".gitconfig")]
    });
    let folder = resolve(FOLDER.as_ref()).ok()?.path;
    fs::create_dir_all(jail.scratch.real(&folder)).ok()?;
    let mut copier = Copier { jail, facts, top: top.to_str()?, folder, copies: 0 };
    let text: String = global.iter().filter_map(|file| copier.adjust(file)).collect();
    Some(("GIT_CONFIG_GLOBAL".into(), copier.save(&text)?.into()))
}

impl Copier<'_> {
    /// The file as the view would serve it, with its paths leading into the view.
    fn adjust(&mut self, file: &Path) -> Option<String> {
        let real =
            resolve(file).ok().filter(|it| it.path.is_file() && self.copies < MAX_COPIES)?.path;
        self.copies += 1;
        let verdict = self.jail.session.judge(&real, Intent::Read, self.facts, Actor::default());
        let permit = verdict.permit()?;
        let stored = self.facts.head(&permit).ok()?;
        let shown = permit.filter().map_or_else(|| stored.to_vec(), |it| it.apply(&stored));

        let (top, folder) = (self.top, file.parent()?);
        let (mut text, mut is_include) = (String::new(), false);
        for line in String::from_utf8_lossy(&shown).trim_start_matches('\u{feff}').lines() {
            let (header, entry) = match line.trim_start().starts_with('[') {
                true => line.split_at(line.find("\"]").map(|at| at + 1).or(line.find(']'))? + 1),
                false => ("", line),
            };
            if !header.is_empty() {
                is_include = header.trim_start().to_ascii_lowercase().starts_with("[include");
            }
            text += &CONDITIONS.iter().fold(header.to_owned(), |header, start| {
                let here = format!("{start}{}/", folder.display());
                let header = header.replace(&format!("{start}./"), &here);
                header.replace(&format!("{start}/"), &format!("{start}{top}/"))
            });
            let named = git_includes(format!("[include]\n{entry}").as_bytes()).pop();
            match named.filter(|_| is_include) {
                Some(named) => {
                    let included = self.adjust(&self.jail.dirs.expand(&named, folder));
                    let copy = self.save(&included.unwrap_or_default())?;
                    text += &format!("\tpath = {}\n", Path::new(copy.file_name()?).display());
                }
                None => text += &format!("{entry}\n"),
            }
        }
        Some(text)
    }

    /// Gives the path that the command has for the new file.
    fn save(&self, text: &str) -> Option<PathBuf> {
        let path = self.folder.join(&blake3::hash(text.as_bytes()).to_hex()[..16]);
        fs::write(self.jail.scratch.real(&path), text).ok()?;
        Some(within(OsStr::new(self.top).as_ref(), &path))
    }
}
