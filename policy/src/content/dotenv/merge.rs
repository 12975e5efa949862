//! Puts the real values back into a dotenv file that was edited with its masks.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use super::parse::{Kind, Line, parse};
use super::plain::is_balanced;
use super::{is_shown, show};
use crate::content::{contains, hints_at_credential, is_line_break, run_end};

/// What the real file should hold after a command, shown [`show`]'s copy, wrote `edited`.
///
/// A masked line that is gone is kept as a comment, since a file is empty for a moment whenever it
/// is saved in place. `None` if the edit would put a mask in the file, bare a masked value, or
/// refer to one.
pub fn merge(original: &[u8], edited: &[u8]) -> Option<Vec<u8>> {
    let shown = show(original);
    if edited == shown {
        return Some(original.to_vec());
    }
    let real = parse(original)?;
    // A half-written copy may end in the middle of a line.
    let cut = real.iter().find(|line| line.span.contains(&edited.len()));
    let cut = cut.filter(|line| shown[line.span.clone()] != original[line.span.clone()]);
    let edited = &edited
        [..cut.filter(|_| shown.starts_with(edited)).map_or(edited.len(), |it| it.span.start)];

    let mut merge = Merge::new(original, &shown, &real);
    let written = parse(edited)?;
    // Lines that were left alone come first, so that no other takes their values.
    let kept: Vec<_> =
        written.iter().map(|line| merge.unchanged(&edited[line.span.clone()])).collect();
    let (mut merged, mut done, mut kinds) = (Vec::new(), 0, Vec::new());
    for (line, kept) in written.iter().zip(kept) {
        merged.extend(&edited[done..line.span.start]);
        let start = merged.len();
        match kept {
            Some(kept) => merged.extend(&original[kept.span.clone()]),
            None => merged.extend(merge.changed(edited, line)?),
        }
        kinds.push((kept.map_or(line.kind, |kept| kept.kind), start..merged.len()));
        done = line.span.end;
    }
    merged.extend(&edited[done..]);

    // Each line must still be a line of its own: no quote may have swallowed the next.
    let again = parse(&merged)?;
    let is_same = |(line, (kind, span)): (&Line, &(Kind, Range<usize>))| {
        line.kind == *kind && (line.span == *span || line.is_open && line.span.start == span.start)
    };
    let is_closed = again.last().is_none_or(|line| !line.is_open);
    let lost = merge.lost();
    if again.len() != kinds.len()
        || !again.iter().zip(&kinds).all(is_same)
        || !is_closed && !lost.is_empty()
    {
        return None;
    }
    let newline: &[u8] = if contains(original, "\r\n") { b"\r\n" } else { b"\n" };
    for text in lost.iter().flat_map(|text| text.split(|byte| is_line_break(*byte))) {
        if merged.last().is_some_and(|last| !is_line_break(*last)) {
            merged.extend(newline);
        }
        if !text.is_empty() {
            merged.extend([if text[0] == b'#' { &b""[..] } else { b"# " }, text, newline].concat());
        }
    }
    Some(merged)
}

struct Merge<'a> {
    original: &'a [u8],
    shown: &'a [u8],
    real: &'a [Line],
    /// The indices of the real lines, by how they were shown and by their keys.
    by_text: HashMap<&'a [u8], VecDeque<usize>>,
    by_key: HashMap<&'a [u8], VecDeque<usize>>,
    /// Whether each real line has found its place, or was given a new value.
    is_used: Vec<bool>,
    /// The keys whose values are masked, or lead to one that is.
    secret_keys: HashSet<&'a [u8]>,
}

impl<'a> Merge<'a> {
    fn new(original: &'a [u8], shown: &'a [u8], real: &'a [Line]) -> Self {
        let (mut by_text, mut by_key) =
            (HashMap::<_, VecDeque<_>>::new(), HashMap::<_, VecDeque<_>>::new());
        let mut secret_keys = HashSet::new();
        for (index, line) in real.iter().enumerate() {
            let key = &original[line.key.clone()];
            by_text.entry(&shown[line.span.clone()]).or_default().push_back(index);
            // An entry's value counts before that of a comment with the same key.
            match line.kind {
                Kind::Entry => by_key.entry(key).or_default().push_front(index),
                _ => by_key.entry(key).or_default().push_back(index),
            }
            let refers = original[line.value.clone()].contains(&b'$');
            if line.kind == Kind::Entry && (refers || !is_shown(original, line)) {
                secret_keys.insert(key);
            }
        }
        Self {
            original,
            shown,
            real,
            by_text,
            by_key,
            is_used: vec![false; real.len()],
            secret_keys,
        }
    }

    /// The real line that was shown as this text.
    fn unchanged(&mut self, text: &[u8]) -> Option<&'a Line> {
        let index = self.by_text.get_mut(text)?.pop_front()?;
        self.is_used[index] = true;
        Some(&self.real[index])
    }

    /// A real line with this key that has no place yet.
    fn take(&mut self, key: &[u8], entries_only: bool) -> Option<&'a Line> {
        let indices = self.by_key.get_mut(key).filter(|_| !key.is_empty())?;
        while self.is_used[*indices.front()?] {
            indices.pop_front();
        }
        let index = indices[0];
        (!entries_only || self.real[index].kind == Kind::Entry).then(|| {
            self.is_used[index] = true;
            &self.real[index]
        })
    }

    /// What to save for a line that is not as it was shown.
    fn changed(&mut self, edited: &[u8], line: &Line) -> Option<Vec<u8>> {
        let [text, key, value, note] =
            [&line.span, &line.key, &line.value, &line.note].map(|part| &edited[part.clone()]);
        let head = &edited[line.span.start..line.tail().start];
        // JavaScript ends a line at the first two, and Python at the others.
        let has_odd_break =
            ["\u{2028}", "\u{2029}", "\u{85}", "\x0c"].iter().any(|it| contains(text, it));
        if line.kind == Kind::Stray || line.is_open || has_odd_break {
            return None;
        }
        if is_mask(value) && (value.len() > 1 || self.secret_keys.contains(key)) {
            // The same value in other quotes, in a comment, or out of one.
            let old = self.take(key, false)?;
            let tail = &self.original[old.tail()];
            let was_masked = *tail != self.shown[old.tail()] && (note.is_empty() || is_mask(note));
            let fits = line.kind == Kind::Entry || !tail.iter().any(|byte| is_line_break(*byte));
            return (was_masked && fits).then(|| [head, tail].concat());
        }
        if line.kind == Kind::Comment {
            return (!contains(text, "***")).then(|| text.to_vec());
        }
        let old = self.take(key, true);
        let is_noted =
            line.note.is_empty() || edited[line.value.end..line.note.start].contains(&b'#');
        let note = match old.map(|old| &self.original[old.note.clone()]) {
            _ if !is_mask(note) && !contains(note, "***") => note,
            Some(real) if is_mask(note) && real.len() == note.len() => real,
            _ => return None,
        };
        (is_noted && self.is_harmless(value, line.quote))
            .then(|| [&edited[line.span.start..line.note.start], note].concat())
    }

    /// Whether a new value holds no mask, ends where it seems to, and refers to no secret.
    fn is_harmless(&self, value: &[u8], quote: Option<u8>) -> bool {
        let is_multiline = value.iter().any(|byte| is_line_break(*byte));
        let has_mask = contains(value, "***") || is_multiline && value.contains(&b'*');
        let may_run_on = value.ends_with(b"\\")
            || match quote {
                None => {
                    !is_balanced(value)
                        || value.contains(&b'\\') && value.iter().any(|it| b"\"'".contains(it))
                }
                Some(b'\'') => value.contains(&b'\''),
                Some(_) => false,
            };
        // Some parsers expand variables in single quotes too, and some run commands.
        let refers_to_secret = memchr::memchr_iter(b'$', value).any(|at| {
            let start = run_end(value, at + 1, |byte| byte == b'{' || byte == b' ');
            let name =
                &value[start..run_end(value, start, |b| b.is_ascii_alphanumeric() || b == b'_')];
            let is_indirect = matches!(value[at + 1..], [b'(', ..])
                || start > at + 1 && !matches!(value.get(start + name.len()), Some(b'}' | b':'));
            is_indirect || self.secret_keys.contains(name) || hints_at_credential(name)
        });
        let runs = quote == Some(b'`') || quote != Some(b'\'') && value.contains(&b'`');
        let is_script = quote.is_none() && value.contains(&b';') && value.contains(&b'$');
        !(has_mask || may_run_on || refers_to_secret || runs || is_script)
    }

    /// The lines that held something masked, and have found no place.
    fn lost(&self) -> Vec<&'a [u8]> {
        let unused = self.real.iter().zip(&self.is_used).filter(|(_, is_used)| !**is_used);
        let texts = unused.map(|(line, _)| (&self.original[line.span.clone()], line));
        texts
            .filter(|(text, line)| **text != self.shown[line.span.clone()])
            .map(|it| it.0)
            .collect()
    }
}

/// Whether the text is a mask and nothing else, in quotes or with its line breaks escaped.
fn is_mask(text: &[u8]) -> bool {
    let is_part = |(at, byte): (usize, &u8)| {
        b"*\"'\\\r\n".contains(byte) || b"nr".contains(byte) && at > 0 && text[at - 1] == b'\\'
    };
    text.contains(&b'*') && text.iter().enumerate().all(is_part)
}
