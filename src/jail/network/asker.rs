//! What happens before a host is refused: a registry may be learnt, and the user may be asked.

use std::io::IsTerminal;
use std::sync::{Arc, mpsc};
use std::{io, thread};

use fusejail_policy::asking::Asker;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::hosts::{Destination, Gate, Reach, WantedHost};
use fusejail_policy::session::Session;

use crate::registries::learning::{Learnt, Teacher};

type Wish = (WantedHost, Option<u32>, Box<dyn FnOnce() + Send>);

/// Takes wishes one at a time, on a thread of its own, since a trial takes seconds.
pub struct Wishes {
    gate: Arc<Gate>,
    queue: mpsc::Sender<Wish>,
}

pub struct Desk {
    pub session: Arc<Session>,
    pub questions: Arc<dyn Asker>,
    /// `None` in a trial.
    pub teacher: Option<Teacher>,
    pub dirs: Dirs,
    pub is_quiet: bool,
}

impl Wishes {
    pub fn start(gate: Arc<Gate>, desk: Desk) -> io::Result<Self> {
        let (queue, wishes) = mpsc::channel::<Wish>();
        thread::Builder::new().name("hosts".into()).spawn(move || {
            let mut tried = Vec::new();
            for (wanted, pid, done) in wishes {
                if let Some(pid) = pid.filter(|_| wanted.reach == Reach::Download) {
                    desk.learn(&wanted, pid, &mut tried);
                }
                match desk.session.policy().setup().asks {
                    true => desk.questions.ask(Box::new(wanted), Box::new(|_| done())),
                    false => done(),
                }
            }
        })?;
        Ok(Self { gate, queue })
    }
}

impl fusejail_network::Asker for Wishes {
    fn ask(
        &self,
        to: &Destination,
        reach: Reach,
        pid: Option<u32>,
        done: Box<dyn FnOnce() + Send>,
    ) {
        let wanted = WantedHost { gate: Arc::clone(&self.gate), to: to.clone(), reach };
        let _ = self.queue.send((wanted, pid, done));
    }
}

impl Desk {
    /// Learns the tools that `pid` may be, until one of them has the host. A process can pass
    /// for any tool, which gains it only the hosts that the user's real one uses.
    fn learn(
        &self,
        WantedHost { gate, to, .. }: &WantedHost,
        pid: u32,
        tried: &mut Vec<&'static str>,
    ) {
        let Some(teacher) = &self.teacher else { return };
        for tool in teacher.tools_of(pid) {
            // Another run may have learnt it meanwhile.
            let learnt = Learnt::load(&self.dirs);
            gate.update(|rules| rules.learn(learnt.hosts()));
            if gate.decide(to).reach != Reach::Nothing {
                return;
            }
            if learnt.is_fresh(tool) || tried.contains(&tool.name.as_str()) {
                continue;
            }
            tried.push(&tool.name);
            self.tell(&format!(
                "learning which registry {} uses, by downloading one small package",
                tool.name
            ));
            match teacher.learn(tool) {
                Ok(lesson) if lesson.failed => {
                    self.tell(&format!(
                        "{} could not download it; to try again: fusejail setup",
                        tool.name
                    ));
                }
                Ok(lesson) => gate.update(|rules| rules.learn(lesson.hosts)),
                Err(error) => self.tell(&format!("{error:#}")),
            }
        }
    }

    fn tell(&self, notice: &str) {
        // While the command runs, the terminal does not return to the start of a line by itself.
        let end = if io::stderr().is_terminal() { "\r" } else { "" };
        if !self.is_quiet {
            crate::say(format!("{end}fusejail: {notice}{end}"));
        }
    }
}
