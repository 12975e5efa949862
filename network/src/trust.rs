//! Trust: the user's, against which real servers are checked, and the forms in which tools take it.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use memchr::memmem;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// A certificate as PEM text.
pub fn pem(der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|line| BASE64.encode(line) + "\n").collect();
    format!("{BEGIN}\n{lines}{END}\n")
}

/// Appends the certificates in PEM text, and nothing else of it: it may hold a key too.
pub fn copy_certificates(text: &[u8], to: &mut Vec<u8>) {
    certificates(text).for_each(|der| to.extend(pem(&der).as_bytes()));
}

/// They are public, so rustls's decoder, which takes constant time, would only delay each start.
fn certificates(text: &[u8]) -> impl Iterator<Item = CertificateDer<'static>> {
    memmem::find_iter(text, BEGIN).filter_map(|start| {
        let line = memchr::memrchr(b'\n', &text[..start]).map_or(0, |end| end + 1);
        let rest = &text[start + BEGIN.len()..];
        let (inner, after) = rest.split_at(memchr::memchr(b'-', rest)?);
        if text[line..].trim_ascii_start().starts_with(b"#") || !after.starts_with(END.as_bytes()) {
            return None;
        }
        let mut encoded = inner.to_vec();
        encoded.retain(|byte| !byte.is_ascii_whitespace());
        Some(BASE64.decode(encoded).ok()?.into())
    })
}

/// The certificates in `bundle` as a JKS key store, with the password that Java's own has.
pub fn java_store(bundle: &[u8]) -> Vec<u8> {
    const MAGIC: u32 = 0xfeed_feed;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let all: Vec<_> = certificates(bundle).collect();
    let mut store = [MAGIC, VERSION, all.len() as u32].map(u32::to_be_bytes).concat();
    for (alias, der) in all.iter().enumerate() {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&alias.to_string()));
        // When it was added.
        store.extend(0_u64.to_be_bytes());
        store.extend(text("X.509"));
        store.extend((der.len() as u32).to_be_bytes());
        store.extend_from_slice(der);
    }
    let mut checksum = sha1_smol::Sha1::new();
    checksum.update(&"changeit".encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    // The format prescribes these words.
    checksum.update(b"Mighty Aphrodite");
    checksum.update(&store);
    store.extend(checksum.digest().bytes());
    store
}

/// ring lacks post-quantum key exchange. What has it takes minutes longer to build.
#[allow(deprecated)]
pub(crate) fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// How to speak to real servers, trusting the certificates in `bundle` and in `folders`.
pub(crate) fn client(bundle: &[u8], folders: &[PathBuf]) -> io::Result<Arc<ClientConfig>> {
    let mut trusted: Vec<_> = certificates(bundle).collect();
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
    trusted: Vec<CertificateDer<'static>>,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn certificates_are_copied_however_they_were_saved_but_not_from_comments() {
        let (wanted, old) = (pem(&[7; 200]), pem(&[9; 200]));
        let commented = format!("# {}\n#{}", old.replace('\n', ""), old.replace('\n', "\n# "));
        let key = old.replace("CERTIFICATE", "PRIVATE KEY");
        for saved in [
            format!("\u{feff}{}", wanted.replace('\n', "\r\n")),
            wanted.replace('\n', " "),
            format!("{commented}\n{key}  {}", wanted.replace('\n', "\n  ")),
        ] {
            let mut copied = Vec::new();
            copy_certificates(saved.as_bytes(), &mut copied);
            assert_eq!(String::from_utf8(copied).unwrap(), wanted, "{saved}");
        }
    }
}
