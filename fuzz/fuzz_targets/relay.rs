//! What the guarded network reads: lookups, TLS greetings, requests, hosts and echoed credentials.
#![no_main]

use fusejail_fuzz::relay::{ECHO, GREETING, HOST, LOOKUP, REQUEST};

fusejail_fuzz::target!(LOOKUP, GREETING, REQUEST, HOST, ECHO);
