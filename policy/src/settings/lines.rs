//! Splits INI, TOML and YAML into items, knowing just enough to find each key and its section.

use memchr::memmem;

use super::{Format, Item, ItemKind, LONGEST_SCOPE, after_bom};
use crate::content::{contains, is_blank, is_credential_name, is_line_break, run_end};

pub(super) fn parse(format: Format, bytes: &[u8]) -> Vec<Item> {
    let mut items = Vec::new();
    let mut section: &[u8] = b"";
    // The YAML keys above this line, with their indentation.
    let mut parents: Vec<(usize, &[u8])> = Vec::new();
    let mut end = after_bom(bytes);
    loop {
        let (start, indent) = next_line(bytes, end);
        end = line_end(bytes, start);
        let line = bytes[start..end].trim_ascii_end();
        let depth = parents.partition_point(|(above, _)| *above < indent);
        let (kind, key, value) = match line {
            [] => return items,
            [b'#' | b';', ..] => (ItemKind::Comment, &b""[..], line),
            [b'[', ..] if indent == 0 && line.ends_with(b"]") => {
                section = line;
                parents.clear();
                (ItemKind::Header, &b""[..], &b""[..])
            }
            _ => {
                let (key, value) = split(format, line);
                (ItemKind::Entry, key, value)
            }
        };
        let above = parents.iter().take(depth).flat_map(|(_, key)| b"\n".iter().chain(*key));
        let scope = section.iter().chain(above).take(LONGEST_SCOPE).copied().collect();
        if kind == ItemKind::Entry && format == Format::Plain {
            parents.truncate(depth);
            let has_block = matches!(value, [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']);
            if let Some(quotes @ (b"\"\"\"" | b"'''")) = value.get(..3) {
                let open = start + line.len() - value.len() + 3;
                let close = memmem::find(&bytes[open..], quotes).map(|at| open + at);
                end = close.map_or(bytes.len(), |close| line_end(bytes, close));
            } else if has_block || is_credential_name(key) {
                end = block_end(bytes, end, indent);
            } else if line.ends_with(b":") {
                parents.push((indent, key));
            }
        }
        while format == Format::Properties && kind == ItemKind::Entry && bytes[end - 1] == b'\\' {
            let next = line_end(bytes, next_line(bytes, end).0);
            if next == end {
                break;
            }
            end = next;
        }
        let is_multiline = end > line_end(bytes, start);
        let value = match kind {
            ItemKind::Entry if is_multiline => &bytes[start + line.len() - value.len()..end],
            ItemKind::Entry => unquoted(value),
            _ => value,
        };
        let (key, value) = (key.to_vec(), Some(value.trim_ascii().to_vec()));
        items.push(Item { kind, span: start..end, scope, key, value });
    }
}

/// The key, without quotes, and the rest of the line after `=`, `:` or a blank.
pub(super) fn split(format: Format, line: &[u8]) -> (&[u8], &[u8]) {
    let is_address = line.starts_with(b"//")
        || contains(line.split(|it| *it == b' ').next().unwrap_or(line), "://");
    // In YAML an address, with its colons, may be a key.
    let colon = memmem::find(line, b": ").or(line.strip_suffix(b":").map(<[u8]>::len));
    let colon = colon.filter(|at| is_address && !line[..*at].contains(&b'='));
    let only_equals = format == Format::Npmrc || line.starts_with(b"//");
    let end = match line {
        [quote @ (b'"' | b'\''), ..] => line.len().min(run_end(line, 1, |b| b != *quote) + 1),
        _ if let (Format::Plain, Some(colon)) = (format, colon) => colon,
        _ if only_equals => run_end(line, 0, |byte| byte != b'='),
        _ => {
            let start = if line.starts_with(b"- ") { 2 } else { 0 };
            run_end(line, start, |byte| !b"=: \t".contains(&byte))
        }
    };
    let rest = line[end..].trim_ascii_start();
    let value = rest.strip_prefix(b"=").or(rest.strip_prefix(b":")).unwrap_or(rest);
    (unquoted(line[..end].trim_ascii()), value.trim_ascii_start())
}

/// A value without its quotes, or else without the comment after it.
fn unquoted(text: &[u8]) -> &[u8] {
    match text {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => inner,
        _ => {
            let comment = text.windows(2).position(|p| is_blank(p[0]) && b"#;".contains(&p[1]));
            &text[..comment.unwrap_or(text.len())]
        }
    }
}

/// Where the next line with any text starts, and how far it is indented.
fn next_line(bytes: &[u8], from: usize) -> (usize, usize) {
    let start = run_end(bytes, from, |byte| byte.is_ascii_whitespace());
    (start, bytes[from..start].iter().rev().take_while(|&&byte| is_blank(byte)).count())
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    run_end(bytes, from, |byte| !is_line_break(byte))
}

/// The end of the lines that continue a value: indented further, or after a backslash.
fn block_end(bytes: &[u8], mut end: usize, indent: usize) -> usize {
    loop {
        let (start, next_indent) = next_line(bytes, end);
        if start == bytes.len() || next_indent <= indent && bytes[end - 1] != b'\\' {
            return end;
        }
        end = line_end(bytes, start);
    }
}
