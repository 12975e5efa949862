//! Dotenv files, git's config, Maven's and Gradle's settings, and variables.
#![no_main]

use fusejail_fuzz::edits::*;

fusejail_fuzz::target!(DOTENV_SHOWN, DOTENV_EDITED, GIT_CONFIG_EDITED, MARKUP_STRIPPED, VARIABLE);
