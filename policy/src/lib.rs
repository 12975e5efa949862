//! The access policy of fusejail, for code generators and the programs that host them.
//!
//! **This is no sandbox.** It judges the accesses that are put to it, which contains accidents and
//! untrusted settings. Code that calls [`std::fs`] itself is not stopped; `fusejail run` does that.
//!
//! Make one [`AccessControl`] for each execution. Then either let [`Files`] do the work, or ask
//! before doing it yourself. The futures are `Send`, and need no particular runtime.
//!
//! ```
//! use fusejail_policy::{AccessControl, Answer, ErrorKind, Remember, Request, Scope};
//!
//! # let home = tempfile::tempdir()?;
//! # let (project, templates) = (home.path().join("app"), home.path().join("templates"));
//! # std::fs::create_dir(&templates)?;
//! # std::fs::write(templates.join("README.md"), "Hello")?;
//! # pollster::block_on(async {
//! let control = AccessControl::builder()
//! #   .home(home.path())
//!     .project(&project)
//!     .package("create-thing@2.1.0".parse()?)
//!     .prompter(|_question| async { Answer::Once })
//!     .build()?;
//!
//! let template = templates.join("README.md");
//! let denied = control.assert(&Request::read(&template)).unwrap_err();
//! assert_eq!((denied.kind(), denied.rule()), (ErrorKind::Denied, Some("outside")));
//! assert!(denied.to_string().contains("fusejail grant --for create-thing@2"));
//!
//! control.request(&Scope::read(&templates), Remember::Session).await?;
//! let files = control.files();
//! files.write(project.join("README.md"), files.read(&template)?)?;
//! control.close()
//! # })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The items documented here are the stable interface. The hidden modules serve the `fusejail`
//! program and its filesystem, and may change in any release.
#![forbid(unsafe_code)]

mod api;
mod error;

#[doc(hidden)]
pub mod asking;
#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod bounded;
#[doc(hidden)]
pub mod content;
#[doc(hidden)]
pub mod control;
#[doc(hidden)]
pub mod dirs;
#[doc(hidden)]
pub mod disk;
#[doc(hidden)]
pub mod engine;
#[doc(hidden)]
pub mod hosts;
#[doc(hidden)]
pub mod manifest;
#[doc(hidden)]
pub mod options;
#[doc(hidden)]
pub mod package;
#[doc(hidden)]
pub mod path;
#[doc(hidden)]
pub mod permissions;
#[doc(hidden)]
pub mod place;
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

pub use api::{
    AccessControl, Allowed, Answer, Builder, DirEntry, FileKind, Files, Match, Metadata, Operation,
    Prompter, Question, Remember, Request, SavedGrant, Scope, Searched, SessionGrant, Subject,
};
pub use engine::Secrets;
pub use error::{Error, ErrorKind, Result};
pub use package::Package;
pub use root::Access;
