//! Every option of a run. The comment above each is its line in `--help`.

use std::path::PathBuf;

use super::Effect::{ClosesHost, Narrows, Opens, OpensHost, Ranked};
use super::value::{Size, VariableName, choices};
use super::{Commands, SecretsMode, Spec, Value, options};
use crate::engine::Name;
use crate::hosts::{HostPattern, TokenRule};

options! {
    "Files" {
        /// Also allow reading this folder or file
        read: Vec<PathBuf> = ("PATH", Why, Opens);
        /// Also allow reading and changing this folder or file
        write: Vec<PathBuf> = ("PATH", Why, Opens);
        /// Refuse this folder or file, whatever else allows it
        deny: Vec<PathBuf> = ("PATH", Why, Narrows);
        /// Refuse changes to this folder or file, whatever else allows them
        deny_write: Vec<PathBuf> = ("PATH", Why, Narrows);
        /// Take the repository or workspace around the current folder as the project
        workspace: bool = ("", Why, Opens);
        /// Allow only new folders in the current one, and nothing that is there
        new: bool = ("", Run, Narrows);
        /// Keep the private home for this project's next run
        keep_home: bool = ("", Run, Opens);
        /// Let installs read your package caches, without changing them
        read_caches: bool = ("", NotMount, Opens);
    }
    "Secrets" {
        /// What to do when a file that was there before holds a secret [default: withhold]
        secrets: SecretsMode = ("MODE", Why, Ranked("withhold"));
        /// Treat files with this name as secret, in every folder; one * stands for any text
        protect: Vec<Name> = ("NAME", Why, Narrows);
        /// Pass on this variable though it looks like a credential
        env: Vec<VariableName> = ("NAME", Run, Opens);
    }
    "Network" {
        /// What the command can reach [default: open]
        network: Network = ("MODE", NotMount, Ranked("open"));
        /// Cut the command off from the network, as `--network off` does
        no_network: bool = ("", NotMount, Narrows);
        /// Allow downloads from this host, on a guarded network
        download_host: Vec<HostPattern> = ("HOST[:PORT]", NotMount, OpensHost);
        /// Allow anything over TCP to this host, on a guarded network
        allow_host: Vec<HostPattern> = ("HOST[:PORT]", NotMount, OpensHost);
        /// Refuse this host, whatever else allows it
        deny_host: Vec<HostPattern> = ("HOST[:PORT]", NotMount, ClosesHost);
        /// Refuse all but downloads from this host, whatever else allows more
        deny_upload: Vec<HostPattern> = ("HOST[:PORT]", NotMount, ClosesHost);
        /// Have the command use this variable's token at this host, without seeing it
        token: Vec<TokenRule> = ("NAME=HOST", NotMount, OpensHost);
        /// Open a listener on this port to the local network, on a guarded network
        publish: Vec<u16> = ("PORT", Run, Opens);
        /// Let the command reach this Unix socket of the host, such as the SSH agent's
        socket: Vec<PathBuf> = ("PATH", Run, Opens);
    }
    "Changes" {
        /// Keep the changes aside, to review and then apply or discard
        stage: bool = ("", Mount, Narrows);
        /// Do not keep the old files that `fusejail undo` needs
        no_undo: bool = ("", Mount, Opens);
        /// The most that may be added to private space and to the stage, such as 500M or 2G
        max_disk: Option<Size> = ("SIZE", Mount, Narrows);
    }
    "Running" {
        /// Exit with 77 if the command succeeds but something was denied
        strict: bool = ("", Run, Narrows);
        /// Never ask; deny what is not granted
        no_prompt: bool = ("", Run, Narrows);
        /// How to confine the command [default: namespace, or sandbox where that is forbidden]
        launcher: Option<Launcher> = ("LAUNCHER", Run, Ranked("namespace"));
        /// Print no summary
        quiet: bool = ("", Run, Opens);
        /// Ignore the options in options.toml
        no_saved_options: bool = ("", Why, Opens);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    #[default]
    Open,
    Guarded,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// The view is the command's root folder. It needs Linux's user namespaces.
    Namespace,
    /// The view is mounted in a private folder, and the kernel refuses the real paths.
    Sandbox,
}

choices!(Network: "open" => Self::Open, "guarded" => Self::Guarded, "off" => Self::Off);
choices!(Launcher: "sandbox" => Self::Sandbox, "namespace" => Self::Namespace);
