//! Having the command's tools trust the run's authority, beside all that they trusted before.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::{fs, io, thread};

use anyhow::{Context, Result};
use fusejail_network::{Authority, Certificate, certificates, write_java_store, write_pem};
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
const BUNDLE: &str = "bundle.pem";
const NODE_BUNDLE: &str = "node.pem";
const JAVA_STORE: &str = "cacerts";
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
    /// Makes the authority and fills the files, while the jail is made.
    pub issuing: JoinHandle<io::Result<Issued>>,
    pub users_folders: Vec<PathBuf>,
}

pub struct Issued {
    pub authority: Authority,
    /// All that the user trusts.
    pub users: Vec<Certificate>,
}

impl Trust {
    pub fn new(sources: &Sources, settings: &Settings) -> Result<Self> {
        let named = |name: &&str| sources.variable(name).map(PathBuf::from);
        let system = SYSTEM.iter().map(PathBuf::from).find(|file| file.exists());
        let files =
            system.iter().cloned().chain(BUNDLES.iter().chain([&NODE_EXTRA]).filter_map(named));
        let files: BTreeSet<_> = files.chain(settings.trusted.iter().cloned()).collect();
        let folders = sources.variable("SSL_CERT_DIR").unwrap_or_default().split(':');
        let users_folders = folders.map(PathBuf::from).collect();

        let folder = tempfile::Builder::new().prefix("fusejail-trust-").tempdir();
        let folder = folder.context("cannot make a temporary folder for the run's certificate")?;
        let top = folder.path().canonicalize()?;
        let write = |name: &str, content: &[u8]| {
            let file = top.join(name);
            fs::write(&file, content).map(|()| file).context("cannot write the run's certificate")
        };
        let (all, java) = (write(BUNDLE, b"")?, write(JAVA_STORE, b"")?);
        let extra = write(NODE_BUNDLE, b"")?;
        let (into, inline, nodes) =
            (top.clone(), settings.certificates.clone(), named(&NODE_EXTRA));
        let issuing = thread::Builder::new().spawn(move || issue(&into, files, &inline, nodes))?;
        let mut names = BUNDLES.to_vec();
        if settings.npm_has_own_trust {
            names.extend(["npm_config_cafile", "NPM_CONFIG_CAFILE", "pnpm_config_cafile"]);
        }
        names.extend(settings.yarn_has_own_trust.then_some("YARN_HTTPS_CA_FILE_PATH"));
        let mut variables: Vec<_> =
            names.into_iter().map(|name| (name.into(), all.clone().into())).collect();
        variables.push((NODE_EXTRA.into(), extra.into()));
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
        Ok(Self { folder, variables, bundle: all, system, java_options, issuing, users_folders })
    }
}

/// Writes a new authority's certificate into `folder`, with the user's from `files` and `inline`.
fn issue(
    folder: &Path,
    files: BTreeSet<PathBuf>,
    inline: &str,
    nodes: Option<PathBuf>,
) -> io::Result<Issued> {
    let authority = Authority::new()?;
    let real = |file: &PathBuf| file.canonicalize().ok();
    let read = |file: &PathBuf| bounded::read(file, MAX_MIB).ok().flatten().unwrap_or_default();
    let (files, nodes) =
        (BTreeSet::from_iter(files.iter().filter_map(real)), nodes.as_ref().and_then(real));
    // With Node's file first, what Node gets is the start of what the others do.
    let mut all = vec![authority.certificate().clone()];
    let mut text = nodes.as_ref().map(read).unwrap_or_default();
    all.extend(certificates(&text));
    let for_node = all.len();
    for file in files.iter().filter(|file| Some(*file) != nodes.as_ref()) {
        text = read(file);
        all.extend(certificates(&text));
    }
    all.extend(certificates(inline.as_bytes()));

    // Making one now could keep the folder from being removed, if the run has failed meanwhile.
    let fill = |name, content: &[u8]| {
        fs::File::options().write(true).open(folder.join(name))?.write_all(content)
    };
    write_pem(&all, &mut text);
    fill(BUNDLE, &text)?;
    if for_node < all.len() {
        write_pem(&all[..for_node], &mut text);
    }
    fill(NODE_BUNDLE, &text)?;
    write_java_store(&all, &mut text);
    fill(JAVA_STORE, &text)?;
    Ok(Issued { authority, users: all.split_off(1) })
}
