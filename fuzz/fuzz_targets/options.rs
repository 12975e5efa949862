//! `options.toml`, policy files, and the registries in each tool's settings.
#![no_main]

use fusejail_fuzz::options::*;

fusejail_fuzz::target!(SAVED, POLICY, REGISTRIES);
