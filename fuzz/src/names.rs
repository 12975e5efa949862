//! Command lines, and the names of packages and files.

#[allow(dead_code, unused_imports)]
#[path = "../../src/identity/mod.rs"]
mod identity;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use fusejail_policy::{Package, text};

use crate::DIRS;
use crate::properties::Property;

/// Whatever is typed gets a name that can be printed, and saved in a rule.
pub const COMMAND: Property = Property {
    samples: || {
        let lines = [
            "npx --yes --package=@s/create-x@1.2.3 -- x",
            "npm create user/foo@latest",
            "pnpm dlx git+https://bob:pw@git.acme.io/a.git?x=1#main",
            "corepack yarn@4 create vite",
            "uvx --from copier==9.1 copier",
            "python3 -m cookiecutter gh:a/b",
            "yo @s/code:app",
        ];
        lines.map(String::from).into()
    },
    check: |_, line| {
        let words = line.split(|byte| b" \0".contains(byte));
        let words: Vec<OsString> = words.map(|word| OsStr::from_bytes(word).into()).collect();
        let label = identity::identify(&words, DIRS.home(), &DIRS).package.label();
        assert_eq!(text::printable(&label), label);
        assert_eq!(Package::for_rule(&label).unwrap().label(), label);
        true
    },
};

/// A name is stored without loss, and shown without control characters.
pub const NAME: Property = Property {
    samples: || ["@s/a@1.2.3-rc.1", "b@1!0.3.post1", "caf\u{e9} 'x'\n"].map(String::from).into(),
    check: |_, bytes| {
        let name = OsStr::from_bytes(bytes);
        assert!(bytes.contains(&0) || text::decode(&text::encode(name)) == name);
        assert!(!(text::printable(name) + &text::shell_word(name)).contains(char::is_control));
        let Ok(written) = str::from_utf8(bytes) else { return false };
        text::decode(written);
        let Ok(package) = written.parse::<Package>() else { return false };
        assert_eq!(Package::for_rule(&package.label()).unwrap().label(), package.label());
        true
    },
};
