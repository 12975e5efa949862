use std::fs;
use std::path::PathBuf;

use super::*;
use crate::Package;
use crate::dirs::Dirs;
use crate::permissions::PolicyFile;

struct Home(Dirs, #[expect(dead_code)] tempfile::TempDir);

impl Home {
    fn saving(options: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let dirs = Dirs::under(folder.path()).unwrap();
        fs::create_dir_all(dirs.config()).unwrap();
        fs::write(SavedOptions::file(&dirs), options).unwrap();
        Self(dirs, folder)
    }

    /// The options of `tool@2`, whose code is in `~/CODE`, in the project `~/app`.
    fn resolve(&self, policy: &str, flags: &[(&str, &str)], code: &str) -> (RunOptions, bool) {
        let (dirs, path) = (&self.0, self.0.home().join("policy.toml"));
        fs::write(&path, format!("version = 1\n{policy}")).unwrap();
        let file = PolicyFile::load(&path, dirs).unwrap();
        let flags = flags.iter().map(|(key, value)| (Spec::named(key).unwrap(), value.into()));
        let package: Package = "tool@2.1.0".parse().unwrap();
        let [code, writable] = [code, "app"].map(|name| [dirs.home().join(name)]);
        let program = Some(Program { package: &package, code: &code, writable: &writable });
        let (flags, policy_file) = (&Layer(flags.collect()), Some(file.options()));
        let (options, note) = Sources { dirs, flags, policy_file, program }.resolve().unwrap();
        (options, note.is_some())
    }
}

#[test]
fn a_flag_wins_over_a_policy_file_which_wins_over_saved_options_and_lists_add_up() {
    let home = Home::saving(
        "version = 1\r\n[run]\r\nsecrets = 'allow'\r\nstrict = true\r\nquiet = true\r\n\
         no-network = true\r\ndeny = '~/é a/'\r\n",
    );
    let policy = "[run]\nsecrets = 'redact'\nstrict = false\ndeny = ['b']";
    let (options, _) = home.resolve(policy, &[("deny", "/c")], "bin/tool");
    assert_eq!(
        (options.secrets, options.strict, options.quiet),
        (SecretsMode::Redact, false, true)
    );
    assert_eq!(options.network, Network::Off);
    let denies: [PathBuf; 3] = ["é a", "b", "/c"].map(|name| home.0.home().join(name));
    assert_eq!(options.deny, denies);

    let (options, _) = home.resolve(policy, &[("secrets", "withhold"), ("network", "open")], "x");
    assert_eq!((options.secrets, options.network), (SecretsMode::Withhold, Network::Open));
    let (options, _) = home.resolve(policy, &[("no-saved-options", "true")], "x");
    assert_eq!((options.secrets, options.quiet), (SecretsMode::Redact, false));
}

#[test]
fn a_program_in_a_writable_root_gets_only_what_narrows() {
    let home = Home::saving(
        "version = 1\n[run]\nno-network = true\nstage = true\n\
         [run.for.'tool@2']\nnetwork = 'guarded'\nstage = false\nenv = ['TOKEN']\nstrict = true\n\
         [run.for.'tool@1']\nquiet = true\n[run.for.other]\nquiet = true\n",
    );
    let seen = |(it, noted): (RunOptions, bool)| {
        (it.network, it.stage, it.env.len(), it.strict, it.quiet, noted)
    };
    let trusted = (Network::Guarded, false, 1, true, false, false);
    assert_eq!(seen(home.resolve("", &[], "bin/tool")), trusted);
    let forged = (Network::Off, true, 0, true, false, true);
    assert_eq!(seen(home.resolve("", &[], "app/node_modules/tool")), forged);
    assert_eq!(seen(home.resolve("[run]\nwrite = ['bin']", &[], "bin/tool")), forged);
}

#[test]
fn a_mistake_is_refused_with_its_line_and_the_fix() {
    for (text, cause) in [
        ("[run]\nno_prompt = true", "line 3: unknown option `no_prompt`; write it as `no-prompt`"),
        ("[run]\naudit = true", "line 3: `audit` cannot be set in a file"),
        ("[run]\nstrict = 'yes'", "line 3: `strict`: it must be true or false"),
        ("[run]\nnetwork = 'on'", "line 3: `network`: it must be one of: open, guarded, off"),
        ("[run]\ndeny = ['~/a/*']", "line 3: the path `~/a/*` is a pattern"),
        ("[run]\nread = ['a']", "line 3: the path `a` must start with / or ~/"),
        ("[run.tool]\nstrict = true", "is written [run.for.\"NAME\"]"),
        ("[run.for.'x@latest']", "names no single series"),
        ("strict = true", "line 2: unknown key `strict`; options go under [run]"),
    ] {
        let home = Home::saving(&format!("version = 1\n{text}"));
        let error = SavedOptions::load(&home.0).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_saved_grant_may_be_missing_but_not_a_link() {
    let home = Home::saving("version = 1\n[run]\nwrite = ['~/out']");
    assert!(home.resolve("", &[], "x").0.write.is_empty());
    std::os::unix::fs::symlink(".config", home.0.home().join("out")).unwrap();
    let error = SavedOptions::load(&home.0).unwrap().in_force().unwrap_err().to_string();
    assert!(error.contains("grants ~/out, which leads through a link to ~/.config"), "{error}");
}

#[test]
fn an_edit_keeps_comments_and_can_be_taken_back() {
    let before = "# mine\nversion = 1\n\n[run]\nenv = [\"A\"] # for the build\n";
    let (home, tool) = (Home::saving(before), "@a/tool@2.1.0".parse().unwrap());
    let text = || fs::read_to_string(SavedOptions::file(&home.0)).unwrap();
    let set = |edit: &mut OptionsEdit| {
        edit.set(None, "env", "B");
        edit.set(Some(&tool), "strict", "true");
    };
    SavedOptions::update(&home.0, set).unwrap();
    let added = "[\"A\", \"B\"] # for the build\n\n[run.for.\"@a/tool@2\"]\nstrict = true\n";
    assert!(text().starts_with("# mine\n") && text().ends_with(added), "{}", text());

    let remove = |edit: &mut OptionsEdit| {
        edit.remove(None, "env", |name| name == "B") && edit.remove(Some(&tool), "strict", |_| true)
    };
    assert!(SavedOptions::update(&home.0, remove).unwrap());
    assert!(text().starts_with(before) && !text().contains("strict"), "{}", text());
}
