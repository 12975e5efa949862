//! Settings that are not made of lines: Maven's XML, and Gradle's scripts.

use std::ops::Range;

use memchr::memmem;

use crate::content::{self, is_credential_name, is_line_break, run_end, run_start};

/// The file with blanks for each element that holds a credential.
pub(super) fn strip_xml(bytes: &[u8]) -> Vec<u8> {
    let mut stripped = bytes.to_vec();
    let (mut in_headers, mut done) = (false, 0);
    for open in memchr::memchr_iter(b'<', bytes) {
        let name_end = run_end(bytes, open + 1, |byte| byte > b' ' && !b"<>".contains(&byte));
        let name = &bytes[open + 1..name_end];
        in_headers = name == b"httpHeaders" || in_headers && name != b"/httpHeaders";
        let is_secret = is_credential_name(name) || in_headers && name == b"value";
        if open < done || !is_secret || name.starts_with(b"/") || name.ends_with(b"/") {
            continue;
        }
        // One that is never closed is a word in a comment.
        let reach = &bytes[open..bytes.len().min(open + (16 << 10))];
        let Some(close) = memmem::find(reach, &[b"</", name].concat()) else { continue };
        let text = reach[run_end(reach, 0, |byte| byte != b'>').min(close)..close].trim_ascii();
        let is_reference = text.starts_with(b">${") && text.ends_with(b"}");
        if !is_reference && memmem::find(text, b"-->").is_none() {
            done = bytes.len().min(run_end(bytes, open + close, |byte| byte != b'>') + 1);
            fill(&mut stripped[open..done], b' ');
        }
    }
    // The rest of an address moves up, so that the blanks come after it.
    for login in literal_logins(&stripped).into_iter().rev() {
        let end = run_end(&stripped, login.end, |byte| byte > b' ' && !b"<\"']".contains(&byte));
        stripped[login.clone()].fill(b' ');
        stripped[login.start..end].rotate_left(login.len());
    }
    without_secrets(stripped)
}

/// The script with `x` for each string that is given to a credential's name, so that it still runs.
pub(super) fn strip_script(bytes: &[u8]) -> Vec<u8> {
    let mut stripped = bytes.to_vec();
    let mut done = 0;
    for open in memchr::memchr2_iter(b'"', b'\'', bytes) {
        let name_end = run_start(bytes, open, 16, |byte| b" \t=:(,]\"'".contains(&byte));
        let start = run_start(bytes, name_end, 80, |b| b.is_ascii_alphanumeric() || b == b'_');
        let closes = name_end == open && matches!(bytes[..start], [.., b'"' | b'\'' | b'.']);
        if open >= done && !closes && is_credential_name(&bytes[start..name_end]) {
            let end = run_end(bytes, open + 1, |byte| byte != bytes[open] && !is_line_break(byte));
            if !bytes[open + 1..end].starts_with(b"$") {
                stripped[open + 1..end].fill(b'x');
            }
            done = end + 1;
        }
    }
    for login in literal_logins(bytes) {
        stripped[login.start..login.end - 1].fill(b'x');
    }
    without_secrets(stripped)
}

fn literal_logins(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut logins = content::logins(bytes);
    logins.retain(|login| {
        !bytes[login.clone()].ends_with(b"}@") && !bytes[login.clone()].contains(&b'<')
    });
    logins
}

fn without_secrets(mut bytes: Vec<u8>) -> Vec<u8> {
    for span in content::secret_spans(&bytes) {
        fill(&mut bytes[span], b'x');
    }
    bytes
}

fn fill(bytes: &mut [u8], with: u8) {
    bytes.iter_mut().filter(|byte| !is_line_break(**byte)).for_each(|byte| *byte = with);
}
