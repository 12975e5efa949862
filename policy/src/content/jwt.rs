//! Signed JSON web tokens.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::{Finding, contains, run_end, value};

/// The shortest signature, HMAC-SHA256, has 43 characters.
const SHORTEST_SIGNATURE: usize = 43;

/// Claims of tokens that are made to be seen: Supabase's key for browsers and those of its local
/// stack, the links to images on GitHub, and the samples in specifications and manuals.
const PUBLIC: [&str; 8] = [
    "\"role\":\"anon\"",
    "\"iss\":\"supabase-demo\"",
    "\"aud\":\"raw.githubusercontent.com\"",
    "\"sub\":\"1234567890\"",
    "\"iss\":\"joe\"",
    "JohnDoe",
    "\"some\":\"payload\"",
    "\"foo\":\"bar\"",
];

pub(super) fn check(bytes: &[u8], start: Range<usize>) -> Finding {
    let part_end = |from| run_end(bytes, from, |b| b.is_ascii_alphanumeric() || b"_-".contains(&b));
    let next = |end: usize| (bytes.get(end) == Some(&b'.')).then(|| part_end(end + 1));
    let header = part_end(start.start);
    let Some((claims, end)) = next(header).and_then(|claims| Some((claims, next(claims)?))) else {
        return Finding::NothingBefore(header);
    };
    let signature = &bytes[claims + 1..end];
    let is_signed = signature.len() >= SHORTEST_SIGNATURE
        && decoded(&bytes[start.start..header]).is_some_and(|it| contains(&it, "\"alg\""))
        && !value::is_placeholder(signature);
    if is_signed && !is_public(&bytes[start.start..end]) {
        Finding::Secret("a signed web token", start.start..end)
    } else {
        Finding::NothingBefore(header)
    }
}

/// Whether the value is a web token that opens nothing: unsigned, or public by design.
pub(super) fn is_public(token: &[u8]) -> bool {
    // A header by itself, as where a token is written over several lines.
    if token.starts_with(b"eyJ") && decoded(token).is_some_and(|it| contains(&it, "\"alg\"")) {
        return true;
    }
    let mut parts = token.split(|byte| *byte == b'.').skip(1);
    let claims = parts.next().filter(|_| token.starts_with(b"eyJ")).and_then(decoded);
    claims.is_some_and(|claims| {
        parts.next().is_some_and(<[u8]>::is_empty) || PUBLIC.iter().any(|it| contains(&claims, it))
    })
}

/// The JSON in one part of a token, without its blanks.
fn decoded(part: &[u8]) -> Option<Vec<u8>> {
    let mut json = BASE64_URL_SAFE_NO_PAD.decode(part).ok()?;
    json.retain(|byte| !byte.is_ascii_whitespace());
    Some(json)
}
