//! Control messages, command lines, and the names of packages and files.
#![no_main]

use fusejail_fuzz::{names, properties};

fusejail_fuzz::target!(properties::CONTROL, names::COMMAND, names::NAME);
