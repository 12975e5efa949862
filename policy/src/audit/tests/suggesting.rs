use std::fs;
use std::os::unix::fs::symlink;

use super::*;
use crate::Access;
use crate::permissions::PolicyFile;
use crate::root::Root;
use crate::text::decode;

/// A home folder with these files, and folders where a name ends in a slash.
fn home_with(names: &[&str]) -> Home {
    let home = Home::new();
    for name in names {
        let path = home.dirs.home().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if name.ends_with('/') { fs::create_dir_all(path) } else { fs::write(path, "") }.unwrap();
    }
    home
}

/// Logs each access as an audit-only run does, with a lookup of each folder on the way.
fn suggest(home: &Home, rules: &Rules, accesses: &[(Op, &str, &str)]) -> Suggestion {
    let log = home.start_with(rules);
    for &(op, name, reason) in accesses {
        let path = home.dirs.home().join(name);
        let result = if reason == "session-grant" { Outcome::Allowed } else { Outcome::WouldDeny };
        for above in path.ancestors().skip(1).take_while(|above| *above != home.dirs.home()) {
            let walk =
                Event { op: Op::Lookup, result, reason: "outside", folder: true, ..read(above) };
            log.record(&walk).unwrap();
        }
        let (probe, folder) = (reason == "marker", name.ends_with('/'));
        let path = path.components().as_path();
        log.record(&Event { op, result, reason, probe, folder, ..read(path) }).unwrap();
    }
    log.seal(Some(0)).unwrap();
    Suggestion::for_run(&home.run(log.id()), &home.dirs).unwrap()
}

fn grants(home: &Home, suggestion: &Suggestion) -> Vec<String> {
    let show = |grant: &LoggedRule| format!("{} {}", grant.access, home.dirs.show(&grant.path));
    suggestion.grants.iter().map(show).collect()
}

#[track_caller]
fn expect(files: &[&str], accesses: &[(Op, &str)], expected: &[&str]) -> Suggestion {
    let home = home_with(files);
    let accesses: Vec<_> = accesses.iter().map(|&(op, name)| (op, name, "outside")).collect();
    let suggestion = suggest(&home, &Rules::default(), &accesses);
    assert_eq!(grants(&home, &suggestion), expected);
    suggestion
}

#[test]
fn the_way_down_needs_no_grant() {
    expect(&["a/b/f"], &[(Op::Read, "a/b/f")], &["read ~/a/b/f"]);
    expect(&["a/b/"], &[(Op::Lookup, "a/b/")], &["read ~/a/b"]);
    expect(&["a/f"], &[(Op::List, "a/"), (Op::Read, "a/f")], &["read ~/a"]);
}

#[test]
fn write_covers_read_but_not_the_reverse() {
    expect(&["a/f"], &[(Op::Read, "a/f"), (Op::Write, "a/f")], &["write ~/a/f"]);
    expect(&["a/f"], &[(Op::List, "a/"), (Op::Write, "a/f")], &["read ~/a", "write ~/a/f"]);
}

#[test]
fn what_the_run_made_or_removed_needs_the_folder_that_was_there() {
    expect(&["a/new/f"], &[(Op::Create, "a/new/"), (Op::Create, "a/new/f")], &["write ~/a"]);
    expect(&["a/"], &[(Op::Read, "a/old"), (Op::Delete, "a/old")], &["write ~/a"]);
    let wide = expect(&["new"], &[(Op::Create, "new")], &["write ~"]);
    assert!(wide.notes[0].starts_with("warning") && wide.notes[0].contains("~/new"));
}

#[test]
fn saving_through_a_temporary_file_needs_only_the_file() {
    let saving = [(Op::Read, "f"), (Op::Create, "tmp"), (Op::Delete, "tmp"), (Op::Create, "f")];
    expect(&["f"], &saving, &["write ~/f"]);
    expect(&["a/f"], &[(Op::Write, "a/f"), (Op::Delete, "a/old")], &["write ~/a"]);
}

#[test]
fn a_link_does_not_get_its_protected_target_granted() {
    let home = home_with(&[".aws/credentials"]);
    symlink(".aws", home.dirs.home().join("link")).unwrap();
    let suggestion = suggest(&home, &Rules::default(), &[(Op::Lookup, "link", "outside")]);
    assert_eq!(suggestion.grants, []);
    assert!(suggestion.notes[0].starts_with("~/.aws is protected"));
}

#[test]
fn several_siblings_merge_unless_their_folder_holds_too_much_else() {
    for (folder, merges) in [("a/", true), ("", false), ("code/", false), (".config/", false)] {
        let names = ["x", "y", "z"].map(|name| format!("{folder}{name}"));
        let names = names.each_ref().map(String::as_str);
        let apart = names.map(|name| format!("read ~/{name}"));
        let expected =
            if merges { &["read ~/a"][..] } else { &apart.each_ref().map(String::as_str) };
        expect(&names, &names.map(|name| (Op::Read, name)), expected);
    }
    expect(&["a/x", "a/y"], &[(Op::Read, "a/x"), (Op::Read, "a/y")], &["read ~/a/x", "read ~/a/y"]);
}

#[test]
fn protected_paths_are_named_and_never_granted_and_probes_are_ignored() {
    let home = home_with(&[".ssh/id_rsa", "a/.env", "package.json"]);
    symlink(".ssh/id_rsa", home.dirs.home().join("link")).unwrap();
    let accesses = [
        (Op::Lookup, "link", "outside"),
        (Op::Lookup, ".ssh/", "credentials"),
        (Op::Read, ".ssh/id_rsa", "credentials"),
        (Op::Read, "a/.env", "secret-name"),
        (Op::Lookup, "package.json", "marker"),
    ];
    let suggestion = suggest(&home, &Rules::default(), &accesses);
    assert_eq!(suggestion.grants, []);
    assert!(suggestion.notes[2].ends_with("fails without: ~/package.json"));
    let notes: Vec<_> =
        suggestion.notes[..2].iter().filter_map(|note| note.split(':').next()).collect();
    assert_eq!(notes, ["cannot grant ~/.ssh", "cannot grant ~/a/.env"]);
}

#[test]
fn the_runs_own_grants_are_repeated_as_far_as_they_were_used() {
    let home = home_with(&["used/f", "unused/", "used/private/"]);
    let root = |name, access| Root::named(&home.dirs.home().join(name), access).unwrap();
    let rules = Rules {
        grants: vec![root("used", Access::Write), root("unused", Access::Read)],
        denies: vec![root("used/private", Access::Read)],
    };
    let suggestion = suggest(&home, &rules, &[(Op::Read, "used/f", "session-grant")]);
    assert_eq!(grants(&home, &suggestion), ["read ~/used"]);
    assert_eq!(suggestion.denies, [LoggedRule::from(&rules.denies[0])]);
}

#[test]
fn the_file_reads_back_with_odd_names_and_the_links_on_the_way() {
    let odd = "a/\"*\\\n[[grant]]\u{202e} ";
    let home = home_with(&[odd]);
    let (link, file) = (home.dirs.home().join("link"), home.dirs.home().join("policy.toml"));
    symlink("a", &link).unwrap();
    let accesses = [
        (Op::Lookup, "link", "outside"),
        (Op::Read, odd, "outside"),
        (Op::Read, "x\ny", "credentials"),
    ];
    let suggestion = suggest(&home, &Rules::default(), &accesses);
    assert_eq!(decode(&suggestion.grants[0].links[0]), link);
    suggestion.write(fs::File::create(&file).unwrap(), &home.dirs).unwrap();

    let expected =
        Root { path: home.dirs.home().join(odd), links: vec![link], access: Access::Read };
    assert_eq!(PolicyFile::load(&file, &home.dirs).unwrap().rules_for(None).grants, [expected]);
}
