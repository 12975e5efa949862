//! Trying each thing that a run needs.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod trial;

use std::io::{self, Write};

use anyhow::{Context, Result};
use console::style;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::options::SavedOptions;
use fusejail_policy::permissions::Permissions;
use fusejail_policy::text::printable;

#[cfg(target_os = "linux")]
use self::linux as system;
#[cfg(target_os = "macos")]
use self::macos as system;

pub use trial::try_run;

pub struct Finding {
    pub subject: String,
    pub works: bool,
    pub detail: String,
    pub fixes: Vec<String>,
}

impl Finding {
    fn new(subject: &str, tried: Result<String>) -> Self {
        let works = tried.is_ok();
        let detail = tried.unwrap_or_else(|error| format!("{error:#}"));
        let detail = detail.lines().map(printable).collect::<Vec<_>>().join(" ");
        Self { subject: subject.into(), works, detail, fixes: Vec::new() }
    }

    /// Adds what to do, if it does not work.
    fn or_fix(mut self, fixes: impl FnOnce() -> Vec<String>) -> Self {
        if !self.works {
            self.fixes = fixes().iter().map(|fix| format!("fix: {fix}")).collect();
        }
        self
    }
}

/// Writes what was found. Gives the launcher that `run` would use, if it would work.
pub fn report(out: &mut impl Write) -> io::Result<Option<&'static str>> {
    let (findings, launcher) = examine();
    for Finding { subject, works, detail, fixes } in findings {
        let mark = if works { style("ok").green() } else { style("no").red() };
        writeln!(out, "{mark}  {subject:<19} {detail}")?;
        for fix in fixes {
            writeln!(out, "    {:<19} {fix}", "")?;
        }
    }
    match launcher {
        Some(name) => writeln!(out, "\n`fusejail run` works here, with the {name} launcher.")?,
        None => writeln!(out, "\n`fusejail run` does not work here yet.")?,
    }
    Ok(launcher)
}

fn examine() -> (Vec<Finding>, Option<&'static str>) {
    let mut findings = system::mechanisms();
    let has_mechanisms = findings.iter().all(|finding| finding.works);
    let mut chosen = None;
    for launcher in system::LAUNCHERS {
        let mut finding = Finding::new(&format!("{launcher} launcher"), try_run(launcher, &[]));
        // A mechanism that is missing has its own fix.
        if has_mechanisms {
            finding = finding.or_fix(system::last_resorts);
        }
        chosen = chosen.or(finding.works.then_some(launcher));
        findings.push(finding);
    }
    findings.extend(chosen.into_iter().flat_map(system::extras));
    let own = own_files();
    let chosen = chosen.filter(|_| own.iter().all(|finding| finding.works));
    findings.extend(own);
    (findings, chosen)
}

fn own_files() -> Vec<Finding> {
    let dirs = match Dirs::from_env() {
        Ok(dirs) => dirs,
        Err(error) => return vec![Finding::new("home folder", Err(error.into()))],
    };
    let permissions = Permissions::load(&dirs).map(|_| dirs.show(&dirs.permissions()));
    let options = SavedOptions::load(&dirs).map(|_| dirs.show(&SavedOptions::file(&dirs)));
    vec![
        Finding::new("permissions file", permissions.map_err(Into::into)),
        Finding::new("saved options", options.map_err(Into::into)),
        Finding::new("state folder", try_writing(&dirs)).or_fix(|| {
            vec!["make it yours to write in, or set XDG_STATE_HOME to a folder that is".into()]
        }),
    ]
}

/// Writes a file without a name where a run would write its log.
fn try_writing(dirs: &Dirs) -> Result<String> {
    let runs = dirs.state().join("runs");
    let nearest = runs.ancestors().find(|path| path.exists()).unwrap_or(&runs);
    tempfile::tempfile_in(nearest)
        .and_then(|mut file| file.write_all(b"\n"))
        .with_context(|| format!("cannot write in {}", dirs.show(nearest)))?;
    Ok(dirs.show(dirs.state()))
}
