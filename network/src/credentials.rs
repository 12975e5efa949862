//! Putting real credentials into a request, and keeping them out of its reply.

use fusejail_policy::hosts::{Credential, Token};
use hyper::ext::ReasonPhrase;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::response::Parts;

use crate::mask::Mask;

/// With these a server would compress or cut an echo of the credential, past recognition.
const RESHAPING: [&str; 5] =
    ["range", "if-range", "request-range", "a-im", "sec-websocket-extensions"];
/// With these a proxy in front of the server might send the credential elsewhere.
const REROUTING: [&str; 4] = ["forwarded", "x-forwarded-host", "x-forwarded-server", "x-host"];

/// Adds a registry's credential, and swaps the stand-ins of `tokens`. Gives the mask for the reply.
pub fn add<'a>(
    headers: &mut HeaderMap,
    registry: Option<&Credential>,
    tokens: impl Iterator<Item = &'a Token>,
) -> Mask {
    let mut secrets = Vec::new();
    let mut as_header = |credential: &Credential| {
        secrets.extend(credential.secrets());
        HeaderValue::from_str(credential.header()).ok()
    };
    let (mut values, mut has_token) = (Vec::new(), false);
    for token in tokens {
        // A server may show a token in the reply to a request that did not carry it.
        values.push(token.value.clone().into_bytes());
        for (name, value) in headers.iter_mut() {
            let swapped = value.to_str().ok().and_then(|text| token.swap(name.as_str(), text));
            if let Some(real) = swapped.as_ref().and_then(&mut as_header) {
                (*value, has_token) = (real, true);
            }
        }
    }
    if let Some(real) = registry.filter(|_| !has_token).and_then(as_header) {
        headers.insert(header::AUTHORIZATION, real);
    }
    secrets.extend(values);
    if !secrets.is_empty() {
        RESHAPING.into_iter().chain(REROUTING).for_each(|name| _ = headers.remove(name));
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    }
    Mask::new(secrets)
}

/// Masks the head of a reply. A registry's cookies go too, as a session is as good as the credential.
pub fn conceal(head: &mut Parts, mask: &Mask, is_registry: bool) {
    if mask.is_empty() {
        return;
    }
    head.extensions.remove::<ReasonPhrase>();
    head.headers.remove(header::ACCEPT_RANGES);
    if is_registry {
        head.headers.remove(header::SET_COOKIE);
    }
    for value in head.headers.values_mut() {
        let mut text = value.as_bytes().to_vec();
        mask.apply(&mut text);
        *value = HeaderValue::from_bytes(&text).unwrap_or(HeaderValue::from_static(""));
    }
}
