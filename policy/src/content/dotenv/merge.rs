//! Puts the real values back into a dotenv file that was edited with its masks.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use super::parse::{Kind, Line, parse};
use super::plain::is_balanced;
use super::{is_shown, show};
use crate::content::{SCAN_LIMIT, contains, hints_at_credential, is_line_break, run_end};

/// What the real file should hold after a command, shown [`show`]'s copy, wrote `edited`.
///
/// A masked line that is gone or has a new value is kept as a comment: the command could not know
/// what it threw away, and a file is empty for a moment whenever it is saved in place. `None` if
/// the edit would put a mask in the file, bare a masked value, or refer to one.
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
    let entries = written.iter().filter(|line| line.kind == Kind::Entry);
    let literals = entries.filter(|line| !edited[line.value.clone()].contains(&b'$'));
    merge.known_keys.extend(literals.map(|line| &edited[line.key.clone()]));
    // Lines that were left alone come first, so that no other takes their values.
    let texts = Vec::from_iter(written.iter().map(|line| &edited[line.span.clone()]));
    let kept = merge.unchanged(&texts)?;
    let (mut done, mut kinds) = (0, Vec::new());
    for (line, kept) in written.iter().zip(kept) {
        merge.push_new(&edited[done..line.span.start]);
        let start = merge.merged.len();
        match kept {
            Some(kept) => merge.push_real(kept.span.clone()),
            None => merge.push_changed(edited, line)?,
        }
        kinds.push((kept.map_or(line.kind, |kept| kept.kind), start..merge.merged.len()));
        done = line.span.end;
    }
    merge.push_new(&edited[done..]);

    // Each line must still be a line of its own: no quote may have swallowed the next.
    let again = parse(&merge.merged)?;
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
    lost.into_iter().for_each(|line| merge.push_as_comment(line));
    merge.finish()
}

/// Whether an edit that [`merge`] refuses may be one that has not been written to its end.
pub fn may_go_on(original: &[u8], edited: &[u8]) -> bool {
    let last = edited.iter().rposition(|byte| is_line_break(*byte)).map_or(0, |at| at + 1);
    last < edited.len()
        && !edited[last..].contains(&b'$')
        && merge(original, &edited[..last]).is_some()
}

struct Merge<'a> {
    original: &'a [u8],
    shown: &'a [u8],
    real: &'a [Line],
    /// The indices of the real lines, by how they were shown and by their keys.
    by_text: HashMap<&'a [u8], VecDeque<usize>>,
    by_key: HashMap<&'a [u8], VecDeque<usize>>,
    /// Whether all that is masked in each real line has found its place.
    is_used: Vec<bool>,
    /// The keys whose values are masked, or lead to one that is.
    secret_keys: HashSet<&'a [u8]>,
    /// The variables that a new value may refer to. Any other may be another file's secret.
    known_keys: HashSet<&'a [u8]>,
    newline: &'static [u8],
    merged: Vec<u8>,
    /// For each byte of that, whether the command has not seen it.
    is_unseen: Vec<bool>,
}

impl<'a> Merge<'a> {
    fn new(original: &'a [u8], shown: &'a [u8], real: &'a [Line]) -> Self {
        let (mut by_text, mut by_key) =
            (HashMap::<_, VecDeque<_>>::new(), HashMap::<_, VecDeque<_>>::new());
        let mut secret_keys = HashSet::new();
        for (index, line) in real.iter().enumerate() {
            let key = &original[line.key.clone()];
            by_text.entry(&shown[line.span.clone()]).or_default().push_back(index);
            let refers = original[line.value.clone()].contains(&b'$');
            // A comment counts too, as its `#` can be taken away later.
            if !key.is_empty() && (refers || !is_shown(original, line)) {
                secret_keys.insert(key);
            }
        }
        // An entry's value counts before that of a comment with the same key.
        for kind in [Kind::Entry, Kind::Comment] {
            for (index, line) in real.iter().enumerate().filter(|(_, line)| line.kind == kind) {
                by_key.entry(&original[line.key.clone()]).or_default().push_back(index);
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
            known_keys: [&b"HOME"[..], b"PWD", b"USER"].into(),
            newline: if contains(original, "\r\n") { b"\r\n" } else { b"\n" },
            merged: Vec::new(),
            is_unseen: Vec::new(),
        }
    }

    fn push_new(&mut self, text: &[u8]) {
        self.merged.extend(text);
        self.is_unseen.resize(self.merged.len(), false);
    }

    fn push_real(&mut self, span: Range<usize>) {
        self.merged.extend(&self.original[span.clone()]);
        self.is_unseen.extend(span.map(|at| self.original[at] != self.shown[at]));
    }

    fn push_as_comment(&mut self, line: &Line) {
        if self.merged.last().is_some_and(|last| !is_line_break(*last)) {
            self.push_new(self.newline);
        }
        // After a bar, no part of a value can pass for a key, which would be shown.
        let mut lead = match line.kind {
            Kind::Comment => "",
            Kind::Entry => "# ",
            Kind::Stray => "# | ",
        };
        let mut at = line.span.start;
        while at < line.span.end {
            let end = run_end(self.original, at, |byte| !is_line_break(byte));
            self.push_new(lead.as_bytes());
            self.push_real(at..end);
            self.push_new(self.newline);
            (at, lead) =
                (end + if self.original[end..].starts_with(b"\r\n") { 2 } else { 1 }, "# | ");
        }
    }

    /// The merged file, if it would be served, and with nothing shown that was masked.
    fn finish(self) -> Option<Vec<u8>> {
        let shown = show(&self.merged);
        let is_bared = |at: usize| {
            self.is_unseen[at] && shown[at] == self.merged[at] && !b"\"'`# \t".contains(&shown[at])
        };
        (shown.len() <= SCAN_LIMIT && !(0..shown.len()).any(is_bared)).then_some(self.merged)
    }

    /// For each of these lines, the real one that was shown so. Several may have been, so those at
    /// the start and the end go by their place. `None` if two masks that look alike change places.
    fn unchanged(&mut self, texts: &[&[u8]]) -> Option<Vec<Option<&'a Line>>> {
        let (real, shown) = (self.real, self.shown);
        let is_same = |(text, line): &(&&[u8], &Line)| **text == &shown[line.span.clone()];
        let head = texts.iter().zip(real).take_while(is_same).count();
        let ends = texts[head..].iter().rev().zip(real[head..].iter().rev());
        let tail = ends.take_while(is_same).count();
        self.is_used[..head].fill(true);
        self.is_used[real.len() - tail..].fill(true);

        let mut last_of = HashMap::new();
        let mut kept = Vec::from_iter(real[..head].iter().map(Some));
        for text in &texts[head..texts.len() - tail] {
            let mut alike = std::iter::from_fn(|| self.by_text.get_mut(*text)?.pop_front());
            let index = alike.find(|index| !self.is_used[*index]);
            if let Some(index) = index {
                let (key, value) = (real[index].key.clone(), real[index].tail());
                let is_masked = !key.is_empty() && !is_shown(self.original, &real[index]);
                if is_masked && last_of.insert((&shown[key], value.len()), index) > Some(index) {
                    return None;
                }
                self.is_used[index] = true;
            }
            kept.push(index.map(|index| &real[index]));
        }
        kept.extend(real[real.len() - tail..].iter().map(Some));
        Some(kept)
    }

    /// The index of a real line with this key that has no place yet.
    fn unplaced(&mut self, key: &[u8]) -> Option<usize> {
        let indices = self.by_key.get_mut(key).filter(|_| !key.is_empty())?;
        while self.is_used[*indices.front()?] {
            indices.pop_front();
        }
        indices.front().copied()
    }

    /// Adds a line that is not as it was shown.
    fn push_changed(&mut self, edited: &[u8], line: &Line) -> Option<()> {
        let [text, key, value, note] =
            [&line.span, &line.key, &line.value, &line.note].map(|part| &edited[part.clone()]);
        let head = &edited[line.span.start..line.tail().start];
        // JavaScript ends a line at the first two, and Python at the others.
        let has_odd_break =
            ["\u{2028}", "\u{2029}", "\u{85}", "\x0c"].iter().any(|it| contains(text, it));
        if line.kind == Kind::Stray || line.is_open || has_odd_break {
            return None;
        }
        let index = self.unplaced(key);
        let old = index.map(|index| &self.real[index]);
        let old_mask = old.filter(|old| !is_shown(self.original, old)).map(|old| old.value.len());
        if is_mask(value) && (value.len() > 1 || old_mask.is_some()) {
            // The same value in other quotes, in a comment, or out of one.
            let tail = old.filter(|_| old_mask.is_some())?.tail();
            let is_one_line = !self.original[tail.clone()].iter().any(|it| is_line_break(*it));
            self.is_used[index?] = true;
            self.push_new(head);
            self.push_real(tail);
            let fits = line.kind == Kind::Entry || is_one_line;
            return (fits && (note.is_empty() || is_mask(note))).then_some(());
        }
        // A short mask is known only on its own line.
        let stars = value.iter().filter(|byte| **byte == b'*').count();
        if old_mask.is_some_and(|length| stars >= length) {
            return None;
        }
        if line.kind == Kind::Comment {
            self.push_new(text);
            return (!contains(text, "***")).then_some(());
        }
        self.push_new(&edited[line.span.start..line.note.start]);
        match old.map(|old| old.note.clone()) {
            _ if !is_mask(note) && !contains(note, "***") => self.push_new(note),
            Some(real) if is_mask(note) && real.len() == note.len() => {
                self.push_real(real);
                self.is_used[index?] = old_mask.is_none();
            }
            _ => return None,
        }
        let is_noted =
            line.note.is_empty() || edited[line.value.end..line.note.start].contains(&b'#');
        (is_noted && self.is_harmless(value, line.quote)).then_some(())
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
            // In a password, small letters or a digit may follow a `$` by chance.
            let is_variable = start > at + 1
                || name.first().is_some_and(u8::is_ascii_uppercase)
                    && !name.iter().any(u8::is_ascii_lowercase);
            is_indirect
                || is_variable && !self.known_keys.contains(name)
                || self.secret_keys.contains(name)
                || hints_at_credential(name)
        });
        let runs = quote == Some(b'`') || quote != Some(b'\'') && value.contains(&b'`');
        let is_script = quote.is_none() && value.contains(&b';') && value.contains(&b'$');
        !(has_mask || may_run_on || refers_to_secret || runs || is_script)
    }

    /// The lines that held something masked, and have found no place.
    fn lost(&self) -> Vec<&'a Line> {
        let unused = self.real.iter().zip(&self.is_used).filter(|(_, is_used)| !**is_used);
        let is_masked =
            |line: &&Line| self.original[line.span.clone()] != self.shown[line.span.clone()];
        unused.map(|(line, _)| line).filter(is_masked).collect()
    }
}

/// Whether the text is a mask and nothing else, in quotes or with its line breaks escaped.
fn is_mask(text: &[u8]) -> bool {
    let is_part = |(at, byte): (usize, &u8)| {
        b"*\"'\\\r\n".contains(byte) || b"nr".contains(byte) && at > 0 && text[at - 1] == b'\\'
    };
    text.contains(&b'*') && text.iter().enumerate().all(is_part)
}
