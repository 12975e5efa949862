//! Model-labelled lines of code and settings, each with a credential or with a lookalike.
//!
//! In a line, `⏎` is a line break, and `«a32»` is a fresh value: a letter for its alphabet, and its
//! length.

use crate::content::{Class, scan};

/// How many values are drawn for each line.
const DRAWS: usize = 5;

fn alphabet(letter: char) -> Vec<u8> {
    let (digits, small, capitals) = (b'0'..=b'9', b'a'..=b'z', b'A'..=b'Z');
    let all = digits.clone().chain(small.clone()).chain(capitals.clone());
    match letter {
        'd' => digits.collect(),
        'h' => digits.chain(b'a'..=b'f').collect(),
        'H' => digits.chain(b'A'..=b'F').collect(),
        'l' => digits.chain(small).collect(),
        'U' => digits.chain(capitals).collect(),
        's' => small.collect(),
        'c' => small.chain(capitals).collect(),
        'a' => all.collect(),
        'b' => all.chain(*b"+/").collect(),
        'u' => all.chain(*b"-_").collect(),
        'p' => all.chain(*b"!@#$%^&*()-_=+").collect(),
        _ => panic!("no alphabet is called {letter}"),
    }
}

fn filled(line: &str, random: &mut blake3::OutputReader) -> String {
    let line = line.replace('⏎', "\n").replace("«uuid»", "«h8»-«h4»-4«h3»-a«h3»-«h12»");
    let mut parts = line.split(['«', '»']);
    let mut text = String::new();
    while let Some(plain) = parts.next() {
        text += plain;
        let Some(shape) = parts.next() else { break };
        let alphabet = alphabet(shape.chars().next().unwrap());
        let mut value = vec![0; shape[1..].parse().unwrap()];
        random.fill(&mut value);
        text.extend(value.iter().map(|it| char::from(alphabet[usize::from(*it) % alphabet.len()])));
    }
    text
}

/// The share of the lines after `label` that count as secret, in percent.
fn flagged(lines: &str, label: &str) -> usize {
    let mut random = blake3::Hasher::new().finalize_xof();
    let lines: Vec<_> = lines.lines().filter_map(|line| line.strip_prefix(label)).collect();
    let mut all = 0;
    for line in &lines {
        let is_secret =
            |_: &usize| scan(filled(line, &mut random).as_bytes()).class == Class::Secret;
        let count = (0..DRAWS).filter(is_secret).count();
        if (label == "+ ") != (count * 2 > DRAWS) {
            println!("{label}{count} of {DRAWS}: {line}");
        }
        all += count;
    }
    println!("{label}{all} of {} flagged, from {} lines", lines.len() * DRAWS, lines.len());
    all * 100 / (lines.len() * DRAWS)
}

#[test]
fn the_lines_that_the_rules_were_tuned_on() {
    let lines = include_str!("tuning.txt");
    let (found, wrong) = (flagged(lines, "+ "), flagged(lines, "- "));
    assert!(found >= 80 && wrong <= 10);
}

#[test]
fn the_lines_that_were_held_out() {
    let lines = include_str!("held_out.txt");
    let (found, wrong) = (flagged(lines, "+ "), flagged(lines, "- "));
    assert!(found >= 70 && wrong <= 25);
}
