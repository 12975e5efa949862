//! A certificate authority that lasts for one run. Its key never leaves memory.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use fusejail_policy::hosts::Host;
use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;

use crate::Certificate;

/// The most hosts whose certificates are kept.
const KEPT: usize = 256;

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: Certificate,
    servers: Mutex<HashMap<Host, Arc<ServerConfig>>>,
}

/// On the curve that every client has, and that is thirty times as quick as the library's default.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
}

impl Authority {
    pub fn new() -> io::Result<Self> {
        let key = new_key().map_err(io::Error::other)?;
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "fusejail, for this run only");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let certificate = params.self_signed(&key).map_err(io::Error::other)?.into();
        Ok(Self { issuer: Issuer::new(params, key), certificate, servers: Mutex::default() })
    }

    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// What it takes to answer in the name of `host`.
    pub(crate) fn server(&self, host: &Host) -> io::Result<Arc<ServerConfig>> {
        let mut servers = self.servers.lock();
        if let Some(known) = servers.get(host) {
            return Ok(Arc::clone(known));
        }
        if servers.len() >= KEPT {
            servers.clear();
        }
        let server = Arc::new(self.issue(host).map_err(io::Error::other)?);
        servers.insert(host.clone(), Arc::clone(&server));
        Ok(server)
    }

    fn issue(&self, host: &Host) -> Result<ServerConfig, Box<dyn std::error::Error + Send + Sync>> {
        let names = match host.is_localhost() {
            true => ["localhost", "127.0.0.1", "::1"].map(String::from).to_vec(),
            false => vec![host.to_string()],
        };
        let (mut params, key) = (CertificateParams::new(names)?, new_key()?);
        params.distinguished_name.push(DnType::CommonName, "fusejail relay");
        params.use_authority_key_identifier_extension = true;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let chain = vec![params.signed_by(&key, &self.issuer)?.into()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let builder = ServerConfig::builder_with_provider(crate::trust::provider());
        let mut server = builder
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key.into())?;
        server.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        server.session_storage = rustls::server::ServerSessionMemoryCache::new(16);
        Ok(server)
    }
}
