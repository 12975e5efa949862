//! Stripping a settings file, and putting its credentials back after an edit.
#![no_main]

use fusejail_fuzz::properties::{EDITING, STRIPPING};

fusejail_fuzz::target!(STRIPPING, EDITING);
