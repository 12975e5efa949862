//! `fusejail apply`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use fusejail_policy::dirs::Dirs;
use fusejail_policy::path::resolve;

use crate::review::{Review, is_pending};

/// Make a staged run's changes to the real files
///
/// Everything is checked first: if there is a conflict, nothing changes. An apply that was
/// stopped is finished by running it again.
#[derive(clap::Args)]
pub struct Args {
    /// The run, or the start of its name [default: the newest with staged changes]
    run: Option<String>,
    /// Apply only the changes at or below this path, and keep the others staged
    #[arg(long, value_name = "PATH")]
    only: Vec<PathBuf>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let Some(mut review) = Review::pick(self.run.as_deref(), "apply", is_pending)? else {
            return Ok(ExitCode::FAILURE);
        };
        let (dirs, here) = (Dirs::from_env()?, resolve(Path::new("."))?.path);
        // From outside the project, a path can be given as `diff` shows it.
        let base = if here.starts_with(review.project()) { None } else { Some(review.project()) };
        let locate = |written: &PathBuf| {
            let path = entry_at(&dirs.expand(written, &here))?;
            match base.filter(|_| !review.has_change_near(&path)) {
                Some(project) => entry_at(&dirs.expand(written, project)),
                None => Ok(path),
            }
        };
        let only = self.only.iter().map(locate).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(if review.apply(&only)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// The path with its folder resolved. If it names a link, that link is meant.
fn entry_at(path: &Path) -> anyhow::Result<PathBuf> {
    Ok(match path.parent().zip(path.file_name()) {
        Some((folder, name)) => resolve(folder)?.path.join(name),
        None => resolve(path)?.path,
    })
}
