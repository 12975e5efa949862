//! `fusejail setup`

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail};
use console::style;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::options::{self, Launcher, Layer, SavedOptions};
use fusejail_policy::text::printable;

use crate::registries::learning::Teacher;
use crate::setup::start_up::{self, StartUp};
use crate::setup::{RECOMMENDED, Recommended, Record};
use crate::{doctor, identity, registries};

/// Check this machine, save the recommended options, and offer to jail package managers in your shell
#[derive(clap::Args)]
pub struct Args {
    /// Save the options without asking, and change no file of the shell's
    #[arg(long, short)]
    yes: bool,
    /// Take back what setup has changed
    #[arg(long, conflicts_with = "yes")]
    undo: bool,
}

impl Args {
    pub fn execute(self) -> Result<ExitCode> {
        let (dirs, out) = (Dirs::from_env()?, &mut io::stdout());
        let record = Record::load(&dirs)?;
        if self.undo {
            return undo(&dirs, record, out).map(|()| ExitCode::SUCCESS);
        }
        let (mut record, saved) = (record.unwrap_or_default(), SavedOptions::load(&dirs)?);
        let Some(launcher) = doctor::report(out)? else { return Ok(ExitCode::FAILURE) };
        let new = recommend(&saved, launcher, out)?;
        if !self.yes && !io::stdin().is_terminal() {
            bail!("there is no terminal to ask on, so nothing was saved; pass --yes to save these");
        }

        let file = dirs.show(&SavedOptions::file(&dirs));
        if new.is_empty() || self.yes || ask(&format!("Save them in {file}?"), true)? {
            record.options.extend(new.iter().map(|it| (it.key.into(), it.value.into())));
            record.save(&dirs)?;
            SavedOptions::update(&dirs, |edit| {
                new.iter().for_each(|option| edit.set(None, option.key, option.value));
            })?;
            writeln!(out, "\nEvery run now uses the options in {file}.")?;
            use_guarded_network(&dirs, launcher, &mut record, out)?;
        }
        self.offer_functions(&dirs, &mut record, out)?;
        writeln!(out, "\nTo take all this back: fusejail setup --undo")?;
        Ok(ExitCode::SUCCESS)
    }

    fn offer_functions(
        &self,
        dirs: &Dirs,
        record: &mut Record,
        out: &mut impl Write,
    ) -> Result<()> {
        let what = "npm, pnpm, Yarn, bun, npx, uvx and generators";
        let Some(start_up) = StartUp::of_user(dirs) else {
            return Ok(writeln!(out, "\nTo jail {what} as you type them: fusejail shell --help")?);
        };
        let file = dirs.show(&start_up.file);
        if start_up.is_there() {
            return Ok(writeln!(out, "\n{file} already jails {what}.")?);
        }
        writeln!(out, "\nThis line in {file} jails {what} as you type them:\n  {}", start_up.line)?;
        if identity::locate("fusejail".as_ref(), dirs.home(), dirs).is_none() {
            writeln!(out, "Put fusejail on PATH first, and then run setup again.")?;
        } else if !self.yes && ask("Add it?", false)? {
            if !record.start_up_files.contains(&start_up.file) {
                record.start_up_files.push(start_up.file.clone());
            }
            record.save(dirs)?;
            start_up.add().with_context(|| format!("cannot add the line to {file}"))?;
            writeln!(
                out,
                "Added. It takes effect in a new terminal; `command npm` runs npm as before."
            )?;
        }
        Ok(())
    }
}

/// Explains each option, and gives those that work here and that the user has not set.
fn recommend(
    saved: &SavedOptions,
    launcher: &str,
    out: &mut impl Write,
) -> Result<Vec<&'static Recommended>> {
    writeln!(out, "\nRecommended options:")?;
    let mut new = Vec::new();
    for option in &RECOMMENDED {
        let flag = option.flag();
        let left_out = match option.saved(saved) {
            Some(value) if value == option.value => None,
            Some(value) => Some(format!("you have saved `{}`, which stays", printable(value))),
            None => match doctor::try_run(launcher, &flag.split(' ').collect::<Vec<_>>()) {
                Ok(_) => {
                    new.push(option);
                    None
                }
                Err(error) => Some(printable(format!("it does not work here: {error:#}"))),
            },
        };
        let mark = if left_out.is_none() { style("ok").green() } else { style("no").yellow() };
        writeln!(out, "{mark}  {flag:<19} {}", option.effect)?;
        if let Some(why) = left_out {
            writeln!(out, "    {:<19} {why}", "")?;
        }
    }
    Ok(new)
}

/// Does what rests on the guarded network, if that is now the saved one.
fn use_guarded_network(
    dirs: &Dirs,
    launcher: &str,
    record: &mut Record,
    out: &mut impl Write,
) -> Result<()> {
    let ([network, ..], saved) = (&RECOMMENDED, SavedOptions::load(dirs)?);
    if network.saved(&saved).as_deref() != Some(network.value) {
        return Ok(());
    }
    if saved.agents.is_none() {
        record.agents = true;
        record.save(dirs)?;
        SavedOptions::update(dirs, |edit| edit.set_agents(true))?;
    }
    if saved.agents != Some(false) {
        writeln!(
            out,
            "Claude Code, Codex and Gemini CLI get their API keys added outside the jail."
        )?;
    }
    learn_registries(dirs, launcher, out)
}

fn learn_registries(dirs: &Dirs, launcher: &str, out: &mut impl Write) -> Result<()> {
    // The current folder may be a stranger's project.
    let here = Vec::from_iter(env::current_dir().ok().filter(|cwd| !dirs.home().starts_with(cwd)));
    let options =
        options::Sources { dirs, flags: &Layer::default(), policy_file: None, program: None };
    let (rules, _) =
        registries::rules(&options.resolve()?.0, &registries::Sources::from_env(dirs, &here));
    let teacher =
        &Teacher::new(dirs, &here, &rules, (launcher == "sandbox").then_some(Launcher::Sandbox));
    thread::scope(|scope| {
        let trials: Vec<_> = teacher
            .installed()
            .map(|tool| (tool, scope.spawn(move || teacher.learn(tool))))
            .collect();
        if !trials.is_empty() {
            writeln!(
                out,
                "\nLearning the registries, by having each package manager download one small package:"
            )?;
        }
        for (tool, trial) in trials {
            let lesson =
                trial.join().map_err(|_| anyhow!("the trial of {} broke off", tool.name))??;
            let hosts: Vec<_> = lesson.hosts.iter().map(ToString::to_string).collect();
            let (mark, found) = match (lesson.failed, hosts.is_empty()) {
                (true, _) => (
                    style("no").yellow(),
                    "its download failed; it is tried again when a run needs it".into(),
                ),
                (false, true) => (
                    style("ok").green(),
                    "only hosts that your settings name, or built-in ones".into(),
                ),
                (false, false) => (style("ok").green(), hosts.join(", ")),
            };
            writeln!(out, "{mark}  {:<19} {found}", tool.name)?;
        }
        Ok(())
    })
}

fn undo(dirs: &Dirs, record: Option<Record>, out: &mut impl Write) -> Result<()> {
    let Some(record) = record else {
        return Ok(writeln!(out, "setup has changed nothing that could be taken back")?);
    };
    let removed = SavedOptions::update(dirs, |edit| {
        record.agents.then(|| edit.set_agents(false));
        let is_removed =
            |(key, value): &(&String, &String)| edit.remove(None, key, |it| it == *value);
        record.options.iter().filter(is_removed).map(|(key, _)| &**key).collect::<Vec<_>>()
    })?;
    if !removed.is_empty() {
        let file = dirs.show(&SavedOptions::file(dirs));
        writeln!(out, "Removed from {file}: {}", removed.join(", "))?;
    }
    for file in &record.start_up_files {
        let shown = dirs.show(file);
        if start_up::remove(file).with_context(|| format!("cannot change {shown}"))? {
            writeln!(
                out,
                "Removed the line from {shown}; open terminals still have the functions."
            )?;
        }
    }
    Record::remove(dirs)?;
    Ok(writeln!(
        out,
        "setup is undone. Kept homes and logs stay until `fusejail prune` removes them."
    )?)
}

/// The end of the input is a no.
fn ask(question: &str, usually: bool) -> io::Result<bool> {
    loop {
        write!(io::stdout(), "{question} [{}] ", if usually { "Y/n" } else { "y/N" })?;
        io::stdout().flush()?;
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            return Ok(false);
        }
        match answer.trim().to_lowercase().as_str() {
            "" => return Ok(usually),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => {}
        }
    }
}
