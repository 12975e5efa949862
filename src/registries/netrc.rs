//! The logins in a netrc file.

use fusejail_policy::hosts::{Credential, Host};

#[derive(Default)]
struct Login {
    /// `None` for `default`, which is never used.
    machine: Option<Host>,
    user: String,
    password: String,
}

fn parse(text: &str) -> Vec<Login> {
    let (mut words, mut in_macro) = (Vec::<String>::new(), false);
    for line in text.lines().map(str::trim) {
        // A macro lasts until an empty line.
        in_macro = line.starts_with("macdef") || in_macro && !line.is_empty();
        for word in words_of(line).into_iter().filter(|_| !in_macro) {
            let is_value = words.last().is_some_and(|key| key == "password" || key == "login");
            if word.starts_with('#') && !is_value {
                break;
            }
            words.push(word);
        }
    }
    let (mut logins, mut words) = (Vec::<Login>::new(), words.into_iter());
    while let Some(word) = words.next() {
        let mut value = || words.next().unwrap_or_default();
        match (word.as_str(), logins.last_mut()) {
            ("machine", _) => {
                logins.push(Login { machine: Host::parse(&value()), ..Login::default() })
            }
            ("default", _) => logins.push(Login::default()),
            ("login", Some(login)) => login.user = value(),
            ("password", Some(login)) => login.password = value(),
            ("account", _) => _ = value(),
            _ => {}
        }
    }
    logins
}

fn words_of(line: &str) -> Vec<String> {
    let (mut words, mut letters) = (Vec::new(), line.chars());
    while let Some(first) = letters.find(|letter| !letter.is_whitespace()) {
        let is_quoted = first == '"';
        let mut word = if is_quoted { String::new() } else { first.into() };
        while let Some(letter) =
            letters.next().filter(|it| if is_quoted { *it != '"' } else { !it.is_whitespace() })
        {
            word.extend(if is_quoted && letter == '\\' { letters.next() } else { Some(letter) });
        }
        words.push(word);
    }
    words
}

/// The logins for named machines.
pub fn logins(text: &str) -> Vec<(Host, Credential)> {
    let named = |Login { machine, user, password }| {
        Some((machine?, Credential::basic(user.as_bytes(), password.as_bytes())))
    };
    parse(text).into_iter().filter_map(named).collect()
}
