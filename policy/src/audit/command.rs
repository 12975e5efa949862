//! Takes the credentials out of a command line before it is logged.
//!
//! When in doubt this masks too much.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use crate::content::{bare_login, hints_at_credential, logins, merged, sensitive_spans};
use crate::text::encode;

const MASK: &[u8] = b"[redacted]";

/// How much of a command line is kept. Arguments that do not fit are left out whole, since half
/// a credential might not be recognised.
const MAX_BYTES: usize = 64 << 10;

/// The arguments as the log stores them.
pub fn masked(command: &[OsString]) -> Vec<String> {
    let arguments: Vec<_> = command.iter().map(|argument| argument.as_bytes()).collect();
    let mut room = MAX_BYTES;
    let mut kept = Vec::new();
    for (at, argument) in arguments.iter().enumerate() {
        let Some(left) = room.checked_sub(argument.len() + 1) else {
            kept.push(format!("[{} more left out]", arguments.len() - at));
            break;
        };
        room = left;
        let earlier = |back| at.checked_sub(back).map_or(&b""[..], |at| arguments[at]);
        let text = mask_argument([earlier(2), earlier(1)], argument);
        kept.push(encode(OsStr::from_bytes(&text)).into_owned());
    }
    kept
}

fn mask_argument(earlier: [&[u8]; 2], text: &[u8]) -> Vec<u8> {
    if announces(earlier, text) {
        return MASK.into();
    }
    let mut spans = named_values(text);
    // Outside a script, the value of `name=value` or `name: value` is all the rest, spaces included.
    let is_script = earlier[1].starts_with(b"-") && earlier[1].ends_with(b"c");
    let first_word = text.iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
    for span in spans.iter_mut().filter(|span| !is_script && span.start <= first_word + 1) {
        span.end = text.len();
    }
    spans.extend(logins(text).into_iter().chain(bare_login(text)).map(|at| at.start..at.end - 1));
    spans.extend(sensitive_spans(text));
    spans.retain(|span| !span.is_empty());

    let (mut masked, mut done) = (Vec::new(), 0);
    for span in merged(spans) {
        masked.extend_from_slice(&text[done..span.start]);
        masked.extend_from_slice(MASK);
        done = span.end;
    }
    masked.extend_from_slice(&text[done..]);
    masked
}

/// Whether the two words before `value` say that it is a credential.
fn announces([first, second]: [&[u8]; 2], value: &[u8]) -> bool {
    let name = second.rsplit(|byte| !is_name_byte(*byte)).next().unwrap_or_default();
    let takes_no_value = name.starts_with(b"--no-") || name.starts_with(b"--show-");
    let is_flag = name.starts_with(b"-") && name == second && !takes_no_value;
    let is_setting = first == b"set" && !second.contains(&b'=');
    let is_login = is_login_flag(second) && value.contains(&b':');
    let is_scheme = name.eq_ignore_ascii_case(b"bearer");
    !value.starts_with(b"--")
        && (is_login || is_scheme || (is_flag || is_setting) && hints_at_credential(name))
}

/// Flags that take `user:password`.
fn is_login_flag(name: &[u8]) -> bool {
    matches!(name, b"-u" | b"-U" | b"--user" | b"--proxy-user")
}

/// The values of `name=value`, `name: value` and `--name value` in a script or any other text.
fn named_values(text: &[u8]) -> Vec<Range<usize>> {
    let skip = |from: usize, over: &[u8]| {
        from + text[from..].iter().take_while(|b| over.contains(b)).count()
    };
    let mut spans = Vec::new();
    let mut quoting = Quoting::default();
    let (mut at, mut previous) = (0, &b""[..]);
    while at < text.len() {
        let name_end = at + text[at..].iter().take_while(|byte| is_name_byte(**byte)).count();
        if name_end == at {
            quoting.step(text[at]);
            at += 1;
            continue;
        }
        let name = &text[at..name_end];
        quoting.escaped = false;
        let value_from = |start: usize| {
            let mut quoting = quoting;
            text[name_end..start].iter().for_each(|byte| quoting.step(*byte));
            start..start + quoting.word_length(&text[start..])
        };
        let name_and_quote = skip(name_end, b"\\\"'");
        let sign = skip(name_and_quote, b" \t");
        if matches!(text.get(sign), Some(b'=' | b':')) {
            if hints_at_credential(name) || is_login_flag(name) {
                spans.push(value_from(skip(sign + 1, b" \t")));
            }
        } else if text.get(name_and_quote).is_some_and(u8::is_ascii_whitespace) {
            let value = value_from(skip(name_and_quote, b" \t\\\n"));
            if announces([previous, name], &text[value.clone()]) {
                spans.push(value);
            }
        }
        // A setting's name may have several parts, as in `set //host/:_authToken value`.
        if previous != b"set" || text.get(name_and_quote).is_some_and(u8::is_ascii_whitespace) {
            previous = name;
        }
        at = name_end;
    }
    spans
}

/// What a shell would be in the middle of.
#[derive(Clone, Copy, Default)]
struct Quoting {
    quote: Option<u8>,
    escaped: bool,
}

impl Quoting {
    fn step(&mut self, byte: u8) {
        match (byte, self.quote) {
            _ if self.escaped => self.escaped = false,
            (b'\\', None | Some(b'"')) => self.escaped = true,
            (b'"' | b'\'', None) => self.quote = Some(byte),
            _ if self.quote == Some(byte) => self.quote = None,
            _ => {}
        }
    }

    /// How far the shell's word goes on in `text`.
    fn word_length(mut self, text: &[u8]) -> usize {
        let in_word = |byte: &&u8| {
            let ends = self.quote.is_none() && !self.escaped && byte.is_ascii_whitespace();
            self.step(**byte);
            !ends
        };
        text.iter().take_while(in_word).count()
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}
