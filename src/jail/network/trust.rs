//! Having the command's tools trust the run's authority, beside all that they trusted before.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::thread::JoinHandle;
use std::{fs, io, thread};

use anyhow::{Context, Result};
use fusejail_network::{Authority, java_store, pem};
use fusejail_policy::bounded;
use tempfile::TempDir;

use crate::registries::{Settings, Sources};

/// Where distributions keep the system's certificates. The first that exists counts.
const SYSTEM: &[&str] = &[
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
/// The variables by which tools are given a file of all the certificates to trust.
const BUNDLES: &[&str] = &[
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "NIX_SSL_CERT_FILE",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "HTTPLIB2_CA_CERTS",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
    "HEX_CACERTS_PATH",
];
/// Node adds these to its own, and reads them at every start, so they are kept few.
const NODE_EXTRA: &str = "NODE_EXTRA_CA_CERTS";
const MAX_MIB: u64 = 16;

pub struct Trust {
    /// Holds the files that the variables name. It has no key in it.
    pub folder: TempDir,
    pub variables: Vec<(String, OsString)>,
    /// The file in there with all the certificates.
    pub bundle: PathBuf,
    /// The system's own such file.
    pub system: Option<PathBuf>,
    /// What to add to `JAVA_TOOL_OPTIONS`.
    pub java_options: String,
    /// Writes the store that those name. It decodes every certificate, so the jail is made meanwhile.
    pub java_store: JoinHandle<io::Result<()>>,
    /// All that the user trusts, as PEM.
    pub users: Vec<u8>,
    pub users_folders: Vec<PathBuf>,
}

impl Trust {
    pub fn new(authority: &Authority, sources: &Sources, settings: &Settings) -> Result<Self> {
        let named = |name: &&str| sources.variable(name).map(PathBuf::from);
        let system = SYSTEM.iter().map(PathBuf::from).find(|file| file.exists());
        let files =
            system.iter().cloned().chain(BUNDLES.iter().chain([&NODE_EXTRA]).filter_map(named));
        let mut users = certificates_in(files.chain(settings.trusted.iter().cloned()));
        copy_certificates(&settings.certificates, &mut users);
        let folders = sources.variable("SSL_CERT_DIR").unwrap_or_default().split(':');
        let users_folders = folders.map(PathBuf::from).collect();

        let own = pem(authority.certificate()).into_bytes();
        let bundle = [&own[..], &users].concat();
        let extra = [own, certificates_in(named(&NODE_EXTRA).into_iter())].concat();

        let folder = tempfile::Builder::new().prefix("fusejail-trust-").tempdir();
        let folder = folder.context("cannot make a temporary folder for the run's certificate")?;
        let top = folder.path().canonicalize()?;
        let write = |name: &str, content: &[u8]| {
            let file = top.join(name);
            fs::write(&file, content).map(|()| file).context("cannot write the run's certificate")
        };
        let (all, java) = (write("bundle.pem", &bundle)?, top.join("cacerts"));
        let store = java.clone();
        let java_store =
            thread::Builder::new().spawn(move || fs::write(store, java_store(&bundle)))?;
        let mut names = BUNDLES.to_vec();
        if settings.npm_has_own_trust {
            names.extend(["npm_config_cafile", "NPM_CONFIG_CAFILE", "pnpm_config_cafile"]);
        }
        names.extend(settings.yarn_has_own_trust.then_some("YARN_HTTPS_CA_FILE_PATH"));
        let mut variables: Vec<_> =
            names.into_iter().map(|name| (name.into(), all.clone().into())).collect();
        variables.push((NODE_EXTRA.into(), write("node.pem", &extra)?.into()));
        // Where wget is built with GnuTLS, it reads none of those.
        if sources.variable("WGETRC").is_none() {
            let line = format!("ca_certificate = {}\n", all.display());
            variables.push(("WGETRC".into(), write("wgetrc", line.as_bytes())?.into()));
        }
        let java_options = format!(
            "-Djavax.net.ssl.trustStore=\"{}\" -Djavax.net.ssl.trustStoreType=JKS \
             -Djavax.net.ssl.trustStorePassword=changeit",
            java.display()
        );
        let system = system.and_then(|file| file.canonicalize().ok());
        Ok(Self {
            folder,
            variables,
            bundle: all,
            system,
            java_options,
            java_store,
            users,
            users_folders,
        })
    }
}

/// The certificates in `files`, and nothing else of them: such a file may hold a key too.
fn certificates_in(files: impl Iterator<Item = PathBuf>) -> Vec<u8> {
    let files: BTreeSet<_> = files.collect();
    let files: BTreeSet<_> = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
    let mut all = Vec::new();
    for content in files.iter().filter_map(|file| bounded::read(file, MAX_MIB).ok()?) {
        copy_certificates(&String::from_utf8_lossy(&content), &mut all);
    }
    all
}

fn copy_certificates(text: &str, to: &mut Vec<u8>) {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    for (inner, _) in text.split(BEGIN).skip(1).filter_map(|rest| rest.split_once(END)) {
        [BEGIN, inner, END, "\n"].iter().for_each(|part| to.extend(part.as_bytes()));
    }
}
