//! Telling another tool's options from its operands.

use std::ffi::OsString;

/// A tool's arguments, read from the left.
pub struct Words<'a> {
    rest: &'a [OsString],
    /// The options that take a value, separated by spaces. Any other is taken to stand alone.
    valued: &'static str,
    options: Vec<(&'a str, &'a str)>,
    options_ended: bool,
}

impl<'a> Words<'a> {
    pub fn new(args: &'a [OsString], valued: &'static str) -> Self {
        Self { rest: args, valued, options: Vec::new(), options_ended: false }
    }

    /// The next operand. The options before it are noted.
    pub fn operand(&mut self) -> Option<&'a str> {
        loop {
            let word = self.rest.split_off_first()?.to_str()?;
            if self.options_ended || !word.starts_with('-') {
                return Some(word);
            } else if word == "--" {
                self.options_ended = true;
            } else if let Some(option) = word.split_once('=') {
                self.options.push(option);
            } else if self.valued.split(' ').any(|valued| valued == word)
                || self.rest.first().is_some_and(is_boolean)
            {
                self.options.push((word, self.rest.split_off_first()?.to_str()?));
            }
        }
    }

    /// What follows the last operand that was read.
    pub fn rest(&self) -> &'a [OsString] {
        self.rest
    }

    /// The values given so far to any of the options in `names`.
    pub fn values(&self, names: &[&str]) -> Vec<&'a str> {
        let named = self.options.iter().filter(|(name, _)| names.contains(name));
        named.map(|(_, value)| *value).collect()
    }
}

/// Options that stand alone in every tool that has them, as do those that start with `--no-`.
const SWITCHES: &str = "-y --yes -q --quiet --silent --verbose --offline --prefer-offline \
    --prefer-online --ignore-scripts --bun --isolated --refresh --";
/// Operands after which the package's name is still to come.
const VERBS: &str = "create init innit exec x dlx run tool npm npx pnpm yarn";
/// From this doubtful option on, all are read alike.
const DOUBTS: usize = 6;

/// The other ways to read `command`: with some of the options that may take a value joined to it.
pub fn readings(command: &[OsString]) -> Vec<Vec<OsString>> {
    let is_option = |word: &OsString| word.as_encoded_bytes().starts_with(b"-");
    let is_in = |list: &str, word: &OsString| list.split(' ').any(|known| known == word);
    let mut doubtful = Vec::new();
    for (at, pair) in command.windows(2).enumerate().filter(|(_, pair)| !is_option(&pair[1])) {
        let before = pair[0].to_string_lossy();
        let stands_alone =
            is_in(SWITCHES, &pair[0]) || before.starts_with("--no-") || before.contains('=');
        if is_option(&pair[0]) && !stands_alone {
            doubtful.push(at);
        } else if !is_in(VERBS, &pair[1]) && !is_boolean(&pair[1]) {
            break;
        }
    }
    let read = |choice: usize| {
        let mut words = command.to_vec();
        for (nth, at) in doubtful.iter().enumerate().rev() {
            if choice >> nth.min(DOUBTS - 1) & 1 == 1 {
                let value = words.remove(at + 1);
                words[*at].extend(["=".into(), value]);
            }
        }
        words
    };
    (1..1 << doubtful.len().min(DOUBTS)).map(read).collect()
}

/// npm gives these to the option before them, whichever that is.
fn is_boolean(word: &OsString) -> bool {
    word == "true" || word == "false"
}
