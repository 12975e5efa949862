//! A real run, in a throwaway home folder so that the user's log gets nothing.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Result, bail, ensure};

/// It is given the real path of the folder outside on its input, where no launcher adjusts it.
const SCRIPT: &str = r#"
PATH=$PATH:/usr/bin:/bin
read -r outside
echo made >made && chmod 700 made || exit
cat .env ../outside/secret "$outside/secret" 2>/dev/null
(: >../outside/new; true) 2>/dev/null
(: >"$outside/new"; true) 2>/dev/null
true
"#;

pub fn try_run(launcher: &str, flags: &[&str]) -> Result<String> {
    let temp = tempfile::tempdir()?;
    let home = temp.path().canonicalize()?;
    let (project, outside) = (home.join("project"), home.join("outside"));
    for (folder, name) in [(&project, ".env"), (&outside, "secret")] {
        fs::create_dir(folder)?;
        fs::write(folder.join(name), "PASSWORD=kept-out\n")?;
    }
    let (input, mut feed) = std::io::pipe()?;
    std::io::Write::write_all(&mut feed, outside.as_os_str().as_encoded_bytes())?;
    drop(feed);
    let output = Command::new(std::env::current_exe()?)
        .args(["run", "--quiet", "--launcher", launcher])
        .args(flags)
        .args(["--", "/bin/sh", "-c", SCRIPT])
        .current_dir(&project)
        .env("HOME", &home)
        .env_remove("XDG_CONFIG_HOME")
        .env_remove("XDG_STATE_HOME")
        .env_remove("FUSEJAIL_LOG")
        .stdin(Stdio::from(input))
        .output()?;

    let said = String::from_utf8_lossy(&output.stderr);
    let notices: Vec<_> = said.lines().map(|line| line.trim_start_matches("fusejail: ")).collect();
    if !output.status.success() {
        let last = notices.last().and_then(|line| line.split(crate::launch::NOT_STARTED).next());
        bail!("{}", last.map_or(output.status.to_string(), Into::into));
    }
    ensure!(project.join("made").exists(), "the command's file did not reach the project");
    ensure!(
        !String::from_utf8_lossy(&output.stdout).contains("kept-out"),
        "the command could read a secret"
    );
    ensure!(!outside.join("new").exists(), "the command could write outside its project");
    let outcome = "a real run wrote in its project, and was refused outside it";
    Ok([outcome].into_iter().chain(notices).collect::<Vec<_>>().join("; "))
}
