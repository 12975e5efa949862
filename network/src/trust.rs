//! The user's trust, against which real servers are checked.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use crate::certificates::{Certificate, certificates};

/// ring lacks post-quantum key exchange. What has it takes minutes longer to build.
#[allow(deprecated)]
pub(crate) fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// How to speak to real servers, trusting `listed` and the certificates in `folders`.
pub(crate) fn client(listed: &[Certificate], folders: &[PathBuf]) -> io::Result<Arc<ClientConfig>> {
    let mut trusted = listed.to_vec();
    // OpenSSL reads only the names that are hashes, such as 5ad8a5d6.0.
    let files = folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    for file in
        files.map(|entry| entry.path()).filter(|it| it.extension().is_some_and(|it| it.len() == 1))
    {
        trusted.extend(certificates(&fs::read(file).unwrap_or_default()));
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let provider = provider();
    let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(&provider));
    let chains = chains.build().map_err(io::Error::other)?;
    let verifier = Arc::new(Verifier { chains, trusted });
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config =
        builder.map_err(io::Error::other)?.dangerous().with_custom_certificate_verifier(verifier);
    Ok(Arc::new(config.with_no_client_auth()))
}

/// The failure of a handshake, with the fix if the server's authority is not one of the user's.
pub(crate) fn with_advice(error: io::Error) -> io::Error {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::Other(_),
        )) => io::Error::other(
            "its certificate is not one that you trust; if it should be, add its authority to $SSL_CERT_FILE",
        ),
        _ => error,
    }
}

/// The usual checks. As in OpenSSL, a server may also show a certificate that is itself trusted,
/// such as the self-signed one that `openssl req -x509` makes.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    trusted: Vec<Certificate>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.chains.verify_server_cert(shown, chain, name, ocsp, now) {
            // That it is an authority's is found after its dates were checked, and has no kind of its own.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.trusted.contains(shown) =>
            {
                verify_server_name(&shown.try_into()?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, shown, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, shown, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
