//! Lists of certificates, and the forms in which tools take them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use memchr::memmem;
use rustls::pki_types::CertificateDer;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";
/// The length of a line of PEM.
const LINE: usize = 64;

pub type Certificate = CertificateDer<'static>;

/// The certificates in PEM text, and nothing else of it: it may hold a key too.
///
/// They are public, so rustls's decoder, which takes constant time, would only delay each start.
pub fn certificates(text: &[u8]) -> impl Iterator<Item = Certificate> {
    let mut encoded = Vec::new();
    memmem::find_iter(text, BEGIN).filter_map(move |start| {
        let line = memchr::memrchr(b'\n', &text[..start]).map_or(0, |end| end + 1);
        let rest = &text[start + BEGIN.len()..];
        let (inner, after) = rest.split_at(memchr::memchr(b'-', rest)?);
        if text[line..].trim_ascii_start().starts_with(b"#") || !after.starts_with(END.as_bytes()) {
            return None;
        }
        encoded.clear();
        inner.split(u8::is_ascii_whitespace).for_each(|part| encoded.extend_from_slice(part));
        Some(BASE64.decode(&encoded).ok()?.into())
    })
}

/// Puts them into `text` as PEM, in the place of what that held.
pub fn write_pem(all: &[Certificate], text: &mut Vec<u8>) {
    let mut encoded = String::new();
    text.clear();
    text.reserve(all.iter().map(|der| der.len() * 3 / 2 + 2 * LINE).sum());
    for der in all {
        encoded.clear();
        BASE64.encode_string(der, &mut encoded);
        for line in [BEGIN.as_bytes()].into_iter().chain(encoded.as_bytes().chunks(LINE)) {
            text.extend_from_slice(line);
            text.push(b'\n');
        }
        text.extend_from_slice(END.as_bytes());
        text.push(b'\n');
    }
}

/// The same as a JKS key store, with the password that Java's own has.
pub fn write_java_store(all: &[Certificate], store: &mut Vec<u8>) {
    const MAGIC: u32 = 0xfeed_feed;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    store.clear();
    store.extend([MAGIC, VERSION, all.len() as u32].map(u32::to_be_bytes).as_flattened());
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
    checksum.update(store);
    store.extend(checksum.digest().bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pem(all: &[Certificate]) -> String {
        let mut text = b"what it held".to_vec();
        write_pem(all, &mut text);
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn certificates_are_read_however_they_were_saved_but_not_from_comments() {
        let (wanted, old) = (pem(&[vec![7; 200].into()]), pem(&[vec![9; 200].into()]));
        assert_eq!(Vec::from_iter(wanted.lines().map(str::len)), [27, 64, 64, 64, 64, 12, 25]);
        let commented = format!("# {}\n#{}", old.replace('\n', ""), old.replace('\n', "\n# "));
        let key = old.replace("CERTIFICATE", "PRIVATE KEY");
        for saved in [
            format!("\u{feff}{}", wanted.replace('\n', "\r\n")),
            wanted.replace('\n', " "),
            wanted.replace('\n', "\r"),
            wanted.replace('\n', "\t"),
            format!("{commented}\n{key}  {}", wanted.replace('\n', " \n\t ")),
        ] {
            assert_eq!(pem(&Vec::from_iter(certificates(saved.as_bytes()))), wanted, "{saved}");
        }
    }
}
