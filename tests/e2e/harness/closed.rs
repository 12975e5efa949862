//! A network of the test's own, with no way out.
//!
//! The world's commands run on one machine, 10.77.0.1. Its only neighbour runs
//! `programs/servers.py` at 10.77.0.2 and fd77::2, where every name leads. The world trusts the
//! authority behind that neighbour's certificates.

use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::{Running, World, eventually, is_root, tools};

/// Argument: the network's folder.
const PREPARE: &str = r#"
    cd "$1"
    # A copy of another test's mount would keep that test's daemon alive.
    umount --all --lazy --no-canonicalize --types fuse,fuse.fusejail 2>/dev/null || true
    echo nameserver 10.77.0.2 >resolv.conf
    printf '127.0.0.1 localhost\n::1 localhost\n10.77.0.2 listed.test alias.test\n' >hosts
    mount --bind resolv.conf /etc/resolv.conf
    mount --bind hosts /etc/hosts
    ip link set lo up
    unshare --net sh -ec '
        ip link add far type veth peer name near netns $1
        up() { printf "%s\n" "link set lo up" "link set $1 up" "address add 10.77.0.$2/24 dev $1" \
            "address add fd77::$2/64 dev $1 nodad"; }
        up near 1 | nsenter --net --target $1 ip -batch -
        up far 2 | ip -batch -
        exec python3 servers.py' sh $$
"#;

pub(super) struct Closed {
    /// Keeps both machines for as long as its input is open.
    holder: Child,
}

impl Closed {
    /// The words that run what follows them on the world's machine.
    pub fn words(&self, folder: &Path, is_stand_in: bool) -> Vec<OsString> {
        let mounts = if is_stand_in { "" } else { " --mount" };
        let enter = format!("{}{mounts} /usr/bin/env --chdir", enter(self.holder.id()));
        let folder = if is_stand_in { Path::new("/") } else { folder };
        enter.split(' ').map(OsString::from).chain([folder.into()]).collect()
    }
}

fn enter(pid: u32) -> String {
    let user = if is_root() { "" } else { " --user --preserve-credentials" };
    format!("/usr/bin/nsenter --target {pid} --net{user}")
}

impl Drop for Closed {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.holder.wait();
    }
}

impl World {
    /// Moves every later command into a closed network. `$NET` is its folder.
    pub fn closed(mut self) -> Self {
        let folder = self.mkdir(self.net(""));
        fs::write(folder.join("servers.py"), include_str!("../programs/servers.py")).unwrap();
        let mut words: Vec<OsString> = match &self.stand_in {
            Some(user) => format!("nsenter --mount --target {} unshare", user.namespace()),
            None if is_root() => "unshare --mount".into(),
            None => "unshare --user --map-current-user --keep-caps --mount".into(),
        }
        .split(' ')
        .map(OsString::from)
        .collect();
        words.extend(["--net", "sh", "-ec", PREPARE, "sh"].map(OsString::from));
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).arg(&folder).env("PATH", &self.env[&OsString::from("PATH")]);
        let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut ready = String::new();
        BufReader::new(holder.stdout.take().unwrap()).read_line(&mut ready).unwrap();
        assert_eq!(ready, "ready\n", "cannot make a closed network; run scripts/setup");
        self.closed = Some(Closed { holder });
        tools::registry_settings().iter().for_each(|(name, _)| _ = self.env.remove(name));
        self.set_env("SSL_CERT_FILE", folder.join("authority.pem"));
        self.set_env("NET", folder);
        self
    }

    /// A path in the closed network's folder. `servers.py` says what goes there.
    pub fn net(&self, path: &str) -> PathBuf {
        self.folders[0].path().join("net").join(path)
    }

    /// A file with a key and a certificate for `name`, such as `localhost`.
    pub fn certificate(&self, name: &str) -> PathBuf {
        self.host(&format!("cd \"$NET\"; python3 servers.py certify {name}")).succeeds();
        self.net(&format!("{name}.pem"))
    }

    /// Makes every host a registry of each ecosystem, with its files below the URL `files`.
    pub fn stock_registries(&self, files: &str) {
        let program = include_str!("../programs/packages.py");
        self.command("/usr/bin/python3").args(["-c", program, files]).dir(self.net("")).succeeds();
    }

    /// Runs the neighbour's web server on the world's own loopback too, until the result is dropped.
    pub fn serve_locally(&self, port: u16) -> Running {
        let server =
            self.host(&format!("cd \"$NET\"; exec python3 servers.py local {port}")).spawn();
        eventually("the server listens", || self.net(&format!("ready-{port}")).exists());
        server
    }

    /// All that the servers were sent: each has `kind` (`dns`, `http`, `proxy` or `tcp`) and `host`,
    /// and a request has `method`, `path`, `headers` and `size`.
    pub fn heard(&self, kind: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.net("heard.jsonl")).unwrap_or_default();
        let all = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        all.filter(|it| it["kind"] == kind).collect()
    }
}
