//! Mutation fuzzing of the parsers that are this project's own.

mod mutate;
mod properties;
#[cfg(target_os = "linux")]
mod relay;
mod stored;

use mutate::fuzz;
use properties::{CONTROL, EDITING, MASKING, Property, STRIPPING};

fn holds(rounds: u64, property: Property) {
    fuzz(rounds, &(property.samples)(), property.check);
}

#[test]
fn a_control_message_is_refused_or_sound() {
    holds(30_000, CONTROL);
}

#[test]
fn masking_only_covers_bytes_and_agrees_with_the_scan() {
    holds(10_000, MASKING);
}

#[test]
fn any_settings_file_is_stripped_at_its_length_and_can_be_saved_unchanged() {
    holds(5_000, STRIPPING);
}

#[test]
fn an_edit_of_stripped_settings_neither_loses_nor_bares_a_credential() {
    holds(5_000, EDITING);
}

#[test]
#[cfg(target_os = "linux")]
fn the_relay_reads_any_bytes_soundly() {
    for property in [relay::LOOKUP, relay::GREETING, relay::REQUEST, relay::HOST, relay::ECHO] {
        holds(5_000, property);
    }
}
