//! The access policy of fusejail.
//!
//! The items documented here are the stable interface. The hidden modules serve the `fusejail`
//! program and its filesystem, and may change in any release.
#![forbid(unsafe_code)]

mod error;

#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod bounded;
#[doc(hidden)]
pub mod content;
#[doc(hidden)]
pub mod dirs;
#[doc(hidden)]
pub mod disk;
#[doc(hidden)]
pub mod engine;
#[doc(hidden)]
pub mod manifest;
#[doc(hidden)]
pub mod package;
#[doc(hidden)]
pub mod path;
#[doc(hidden)]
pub mod permissions;
#[doc(hidden)]
pub mod repository;
#[doc(hidden)]
pub mod root;
#[doc(hidden)]
pub mod session;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod text;

pub use error::{Error, ErrorKind, Result};
pub use package::Package;
pub use root::Access;
