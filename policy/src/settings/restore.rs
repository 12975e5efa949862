//! Puts credentials back into a file that was edited without them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{Format, Item, ItemKind, after_bom, is_too_large, parse, strip};
use crate::content::{contains, is_blank, is_line_break, run_end, run_start};

/// What the real file should hold after a command, shown [`strip`]'s copy, wrote `edited`.
///
/// `None` if a credential would be lost, replaced, or sent somewhere new.
pub fn restore(format: Format, original: &[u8], edited: &[u8]) -> Option<Vec<u8>> {
    let Some(stripped) = strip(format, original) else { return Some(edited.to_vec()) };
    if edited == stripped || edited == original {
        return Some(original.to_vec());
    }
    if is_too_large(edited) {
        return None;
    }
    // A half-written copy may end in the middle of a URL, which would pass for a change of host.
    let last = edited.iter().rposition(|&byte| is_line_break(byte)).map_or(0, |at| at + 1);
    let line = last..run_end(&stripped, last, |byte| !is_line_break(byte));
    let is_unfinished = format != Format::GitConfig
        && stripped.starts_with(edited)
        && stripped[line.clone()] != original[line];
    let edited = if is_unfinished { &edited[..last] } else { edited };

    let [real, shown, written] = [original, &stripped, edited].map(|bytes| parse(format, bytes));
    let (real, shown, written) = (real?, shown?, written?);
    if real.len() != shown.len() {
        return None;
    }
    // A proxy is handed every request, and whoever sets one can also turn off certificate checks.
    let proxies = |items: &[Item]| {
        let proxies = items.iter().filter(|item| item.key.ends_with(b"proxy"));
        proxies.map(|item| item.value().to_vec()).collect::<HashSet<_>>()
    };
    if !proxies(&written).is_subset(&(&proxies(&shown) | &proxies(&real))) {
        return None;
    }
    let mut merge =
        Merge { format, original, edited, shown: &shown, written: &written, edits: vec![] };
    let partners = partners(&shown, &written);
    let mut hidden = Vec::new();
    for (index, (item, stand_in)) in real.iter().zip(&shown).enumerate() {
        if original[item.span.clone()] != stripped[item.span.clone()] {
            merge.put_back(item, stand_in, partners[index], &real[..index])?;
            hidden.push(item);
        }
    }
    let restored = merge.finish();

    // An unfinished quote or continuation in the edit could have swallowed what was put back.
    let items = parse(format, &restored)?;
    let present: HashSet<_> = items.iter().map(Item::meaning).collect();
    let is_back =
        |item: &&Item| item.kind == ItemKind::Comment || present.contains(&item.meaning());
    hidden.iter().all(is_back).then_some(restored)
}

/// For each item shown, the one written that means the same; equal items pair up in order.
fn partners<'a>(shown: &[Item], written: &'a [Item]) -> Vec<Option<&'a Item>> {
    let mut by_meaning: HashMap<_, Vec<_>> = HashMap::new();
    for item in written.iter().rev() {
        by_meaning.entry(item.meaning()).or_default().push(item);
    }
    shown.iter().map(|item| by_meaning.get_mut(&item.meaning())?.pop()).collect()
}

struct Merge<'a> {
    format: Format,
    original: &'a [u8],
    edited: &'a [u8],
    shown: &'a [Item],
    written: &'a [Item],
    /// Ranges of the edited file, and what takes their place.
    edits: Vec<(Range<usize>, Vec<u8>)>,
}

impl Merge<'_> {
    fn put_back(
        &mut self,
        item: &Item,
        stand_in: &Item,
        partner: Option<&Item>,
        earlier: &[Item],
    ) -> Option<()> {
        let text = &self.original[item.span.clone()];
        let was_blanked = item.kind == ItemKind::Entry && stand_in.kind == ItemKind::Comment;
        if was_blanked && self.is_redirected(item) {
            return None;
        }
        if item.kind == ItemKind::Entry {
            let same_key = |other: &&Item| other.scope == stand_in.scope && other.key == item.key;
            let mut new = self.new_entries().filter(same_key).peekable();
            if new.peek().is_some() && (was_blanked || partner.is_none()) {
                // The command set the key itself, which is a loss unless it knew the value.
                return new.all(|other| other.value == item.value).then_some(());
            }
        }
        match partner {
            Some(partner) => self.edits.push((partner.span.clone(), text.to_vec())),
            None if item.kind == ItemKind::Header => return None,
            None if stand_in.kind == ItemKind::Entry && self.format == Format::GitConfig => {
                return None;
            }
            None if stand_in.scope.contains(&b'\n') => self.insert_in_yaml(item)?,
            None => self.insert(text, &stand_in.scope, earlier)?,
        }
        Some(())
    }

    /// Adds a line whose stand-in is gone to its section, and the section if that is gone too.
    fn insert(&mut self, text: &[u8], scope: &[u8], earlier: &[Item]) -> Option<()> {
        let newline: &[u8] = if contains(self.edited, "\r\n") { b"\r\n" } else { b"\n" };
        let opens = |item: &&Item| item.kind == ItemKind::Header && item.scope == scope;
        let (at, lines) = if scope.is_empty() {
            (after_bom(self.edited), [text, newline].concat())
        } else if let Some(header) = self.written.iter().find(opens) {
            let rest_of_line = run_end(self.edited, header.span.end, |byte| !is_line_break(byte));
            (rest_of_line, [newline, text].concat())
        } else {
            let header = &self.original[earlier.iter().rfind(opens)?.span.clone()];
            let is_open =
                |(_, lines): &(_, Vec<u8>)| lines.starts_with(&[newline, header].concat());
            let header = if self.edits.iter().any(is_open) { &[][..] } else { header };
            let lead = if header.is_empty() { &[][..] } else { newline };
            (self.edited.len(), [lead, header, lead, text, newline].concat())
        };
        self.edits.push((at..at, lines));
        Some(())
    }

    /// Adds a line whose stand-in is gone below the key that held it, as far in as its neighbours.
    fn insert_in_yaml(&mut self, item: &Item) -> Option<()> {
        let holds = |above: &&Item| [&above.scope[..], b"\n", &above.key].concat() == item.scope;
        let holder = self.written.iter().find(holds)?;
        let indent =
            |item: &Item| run_start(self.edited, item.span.start, 256, is_blank)..item.span.start;
        let indent = match self.written.iter().find(|other| other.scope == item.scope) {
            Some(neighbour) => self.edited[indent(neighbour)].to_vec(),
            None => [&self.edited[indent(holder)], b"  "].concat(),
        };
        // A key with nothing left below it is written again with a value that says so.
        let line = self.edited[holder.span.clone()].trim_ascii_end();
        let key = line
            .strip_suffix(holder.value())
            .filter(|_| matches!(holder.value(), b"" | b"null" | b"~" | b"{}"))?;
        let newline: &[u8] = if contains(self.edited, "\r\n") { b"\r\n" } else { b"\n" };
        let lines = [newline, &indent, &self.original[item.span.clone()]].concat();
        let (start, end) = (holder.span.start + key.trim_ascii_end().len(), holder.span.end);
        self.edits.extend([(start..end, Vec::new()), (end..end, lines)]);
        Some(())
    }

    /// The entries that the command added or changed.
    fn new_entries(&self) -> impl Iterator<Item = &Item> {
        let known: HashSet<_> = self.shown.iter().map(Item::meaning).collect();
        let entries = self.written.iter().filter(|item| item.kind == ItemKind::Entry);
        entries.filter(move |item| !known.contains(&item.meaning()))
    }

    /// Whether the edit names a new server that would be sent this credential.
    fn is_redirected(&self, credential: &Item) -> bool {
        const ADDRESSES: [&str; 6] = ["registry", "url", "index", "repo", "server", "host"];
        let is_beside = |entry: &Item| {
            let key = entry.key.to_ascii_lowercase();
            entry.scope == credential.scope && ADDRESSES.iter().any(|word| contains(&key, word))
        };
        let is_remote = |entry: &Item| {
            matches!(&entry.key[..], b"url" | b"pushurl")
                || matches!(&entry.key[..], b"remote" | b"pushremote")
                    && entry.value().contains(&b':')
        };
        let is_known = |entry: &Item| {
            self.shown
                .iter()
                .any(|old| is_remote(old) && origin(old.value()) == origin(entry.value()))
        };
        let mut new = self.new_entries();
        match (self.format, &credential.scope[..]) {
            // Only `_authToken` and its kin, which name no host, go to whichever registry is set.
            (Format::Npmrc, _) if !credential.key.starts_with(b"_") => false,
            // Unless its section names a host, git offers these to every remote.
            (Format::GitConfig, b"http" | b"credential") => {
                new.any(|entry| is_remote(entry) && !is_known(entry))
            }
            _ => new.any(is_beside),
        }
    }

    fn finish(mut self) -> Vec<u8> {
        // A stand-in that moved to another section, or that is no longer needed, is dropped.
        let used: HashSet<_> = self.edits.iter().map(|(range, _)| range.clone()).collect();
        let unused = self.written.iter().filter(|item| {
            item.value() == b"#" && item.kind == ItemKind::Comment && item.span.len() > 4
        });
        let unused = unused.filter(|item| !used.contains(&item.span));
        self.edits.extend(unused.map(|item| (item.span.clone(), Vec::new())));

        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut restored, mut at) = (Vec::new(), 0);
        for (range, text) in &self.edits {
            restored.extend(&self.edited[at..range.start.max(at)]);
            restored.extend(text);
            at = range.end.max(at);
        }
        restored.extend(&self.edited[at..]);
        restored
    }
}

/// The scheme, host and port of a URL.
fn origin(url: &[u8]) -> Vec<&[u8]> {
    url.split(|&byte| byte == b'/').take(3).collect()
}
