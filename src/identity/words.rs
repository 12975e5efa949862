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
            } else if self.valued.split(' ').any(|valued| valued == word) {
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
