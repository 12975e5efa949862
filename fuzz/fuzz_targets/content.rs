//! The scan for secrets, and masking.
#![no_main]

use fusejail_fuzz::properties::MASKING;

fusejail_fuzz::target!(MASKING);
