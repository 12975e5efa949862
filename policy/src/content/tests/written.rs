//! Secrets that are known by how they are written, and what only looks like them.

use std::process::Command;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};

use super::{fake, fakes, pem, secrets};
use crate::content::{hints_at_credential, is_credential_name, redact, scan};

fn jwt(claims: &str, signature: &str) -> String {
    let [header, claims] =
        ["{\"alg\":\"HS256\"}", claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it));
    format!("{header}.{claims}.{signature}")
}

#[test]
fn a_random_value_after_a_name_is_found_in_every_form() {
    let forms = include_str!("forms.txt").lines().skip(1);
    for (form, shape) in forms.flat_map(|form| [(form, "[A-Za-z0-9]{32}"), (form, "[0-9a-f]{40}")])
    {
        let value = fake(shape);
        let text = form.replace('⏎', "\n").replace('¤', &value);
        assert!(secrets(&text).iter().any(|found| found.contains(&value)), "{text}");
    }
}

#[test]
fn a_random_value_that_belongs_to_another_name_is_left_alone() {
    let (random, hex) = (fake("[A-Za-z0-9]{32}"), fake("[0-9a-f]{40}"));
    for text in [
        format!("{{ token: null, id: '{random}' }}"),
        format!("API_KEY=\nBUILD_ID={random}\n"),
        format!("password = read()\ncommit = \"{hex}\"\n"),
        format!("<input name=\"password\" id=\"{random}\">"),
        format!("- fix auth {hex}\n- token: see https://acme.io/commit/{hex}"),
        format!("\"node_modules/js-tokens\": {{\n\"integrity\": \"sha512-{random}\""),
        format!("const key = '{hex}'; cache_key = '{random}'; TOKEN_ID = '{random}'"),
        format!("dsn = 'https://{hex}@o1.ingest.acme.io/42'"),
        "[key: string]: Web3SubscriptionConstructor; Password: XmlStringMaxLen256".into(),
        "api_token = env.get('CLC_V2_API_TOKEN'); password = 'Password123!'".into(),
        format!("Authorization: Basic {}", BASE64_STANDARD.encode("Aladdin:open sesame")),
        "docker run -u 1000:1000 app; mysql -u root -p app".into(),
        "{'ai21_api_key': 'AI21_API_KEY'}, downgrade_token='engine1_downgrades'".into(),
        "v=r.password||\"\";r.base64=Mn()(u()(h=\"\"".into(),
        pem("PUBLIC KEY"),
    ] {
        assert_eq!(secrets(&text), [""; 0], "{text}");
    }
}

#[test]
fn a_short_password_is_found_where_it_is_plainly_given() {
    assert_eq!(secrets("db_password: \"x7#Kq2vz\""), ["x7#Kq2vz"]);
    let login = BASE64_STANDARD.encode("ci:x7#Kq2vz");
    assert_eq!(secrets(&format!("Authorization: Basic {login}")), [&login]);
}

#[test]
fn a_signed_web_token_is_a_secret_unless_it_is_public_by_design() {
    let signature = fake("[A-Za-z0-9]{43}");
    let private = jwt("{\"role\": \"service_role\"}", &signature);
    assert_eq!(secrets(&format!("connect({private})")), [&private]);
    for public in [jwt("{\"role\": \"anon\"}", &signature), jwt("{\"sub\":\"8c1f09e2\"}", "")] {
        assert_eq!(secrets(&format!("SUPABASE_KEY={public}\n")), [""; 0]);
    }
}

#[test]
fn a_fresh_key_is_found_however_a_string_escapes_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("key");
    let made = Command::new("ssh-keygen")
        .args(["-q", "-t", "ed25519", "-N", "", "-f"])
        .arg(&file)
        .status();
    assert!(made.unwrap().success());
    let key = std::fs::read_to_string(file).unwrap();
    let json = serde_json::to_string(&key).unwrap();
    for text in [
        json.replace('/', "\\/").replace('+', "\\u002B"),
        serde_json::to_string(&json).unwrap(),
        key.replace('+', "%2B").replace('/', "%2F").replace('\n', "%0A").replace(' ', "%20"),
        key.replace('\n', "&#10;"),
        key.replace('\n', " "),
        key.lines().filter(|line| !line.starts_with('-')).collect(),
        json,
    ] {
        assert_eq!(scan(text.as_bytes()).secret, Some("a private key"), "{text}");
        let masked = String::from_utf8(redact(text.as_bytes())).unwrap();
        let mut parts = key.lines().skip(1).flat_map(|line| line.split(['+', '/']));
        assert!(parts.all(|it| it.len() < 8 || it.starts_with('-') || !masked.contains(it)));
    }
    let member = fake("[A-Za-z0-9_-]{43}");
    assert_eq!(secrets(&format!("{{\"d\": \"{member}\", \"kty\": \"EC\"}}")), [&member]);
    assert_eq!(secrets(&format!("{{\"x\": \"{member}\", \"kty\": \"EC\"}}")), [""; 0]);
}

#[test]
fn masking_leaves_no_half_and_keeps_the_words() {
    let id = fake("AKIA[A-Z2-7]{16}");
    for key in fakes("[A-Za-z0-9+/]{40}", 300) {
        let masked = redact(format!("src/components/Button.tsx {id} and\n{key}\n").as_bytes());
        let expected = format!("src/components/Button.tsx {:*<20} and\n{:*<40}\n", "", "");
        assert_eq!(String::from_utf8(masked).unwrap(), expected);
    }
}

#[test]
fn one_vocabulary_serves_settings_and_variables() {
    for name in ["_authToken", "npmAuthIdent", "PGPASSWORD", "smtppass", "api-key", "extraheader"] {
        assert!(is_credential_name(name.as_bytes()) && hints_at_credential(name.as_bytes()));
    }
    for name in ["VENDOR_KEY", "AWS_ACCESS_KEY_ID", "SENTRY_DSN", "signingkey", "--token-file"] {
        assert!(!is_credential_name(name.as_bytes()) && hints_at_credential(name.as_bytes()));
    }
    for name in ["GIT_AUTHOR_NAME", "KEYBOARD", "TOKENIZERS_PARALLELISM", "COMPASS", "monkey", ""] {
        assert!(!hints_at_credential(name.as_bytes()), "{name}");
    }
}
