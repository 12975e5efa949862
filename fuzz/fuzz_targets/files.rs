//! Permissions, manifests, logs, stages and git's index.
#![no_main]

use fusejail_fuzz::files;

fusejail_fuzz::target!(
    files::PERMISSIONS,
    files::MANIFEST,
    files::LOG,
    files::STAGE,
    files::GIT_INDEX
);
