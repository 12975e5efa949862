mod labelled;
mod written;

use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use super::*;

/// Text that matches the pattern, the same on every run. No token is written out in this file.
pub(crate) fn fakes(pattern: &str, count: usize) -> Vec<String> {
    let strategy = proptest::string::bytes_regex(&format!("(?-u){pattern}")).unwrap();
    let mut runner = TestRunner::deterministic();
    let mut next = || String::from_utf8(strategy.new_tree(&mut runner).unwrap().current()).unwrap();
    (0..count).map(|_| next()).collect()
}

pub(crate) fn fake(pattern: &str) -> String {
    fakes(pattern, 1).remove(0)
}

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(4);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn class(text: &str) -> Class {
    scan(text.as_bytes()).class
}

fn secrets(text: &str) -> Vec<&str> {
    secret_spans(text.as_bytes()).into_iter().map(|span| &text[span]).collect()
}

fn all_masked(text: &str) -> String {
    String::from_utf8(redact_all_values(text.as_bytes())).unwrap()
}

fn pem(label: &str) -> String {
    let body = fake("([A-Za-z0-9+/]{64}\n){5}[A-Za-z0-9]{7}=");
    format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n")
}

#[test]
fn every_token_format_is_found_whole() {
    assert!(tokens::all().count() >= 60);
    for rule in tokens::all() {
        for (prefix, body) in rule.prefixes().cycle().zip(fakes(rule.pattern, 8)) {
            let lead = if rule.is_marked_inside() { "4821" } else { "" };
            let token = format!("{lead}{prefix}{body}");
            let text = format!("run(\"{token}\")\n");
            assert_eq!(scan(text.as_bytes()).secret, Some(rule.name), "{token}");
            assert_eq!(secrets(&text), [&token]);
        }
    }
}

#[test]
fn nearly_all_random_values_are_found() {
    let base64 = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/";
    let mut random = blake3::Hasher::new().finalize_xof();
    for (radix, length) in [(16, 32), (36, 32), (62, 20), (62, 32), (64, 40)] {
        let is_found = |_: &usize| {
            let mut value = vec![0; length];
            random.fill(&mut value);
            value.iter_mut().for_each(|byte| *byte = base64[usize::from(*byte) % radix]);
            scan(&[b"API_KEY=", &value[..]].concat()).class == Class::Secret
        };
        let found = (0..1000).filter(is_found).count();
        println!("{found} of 1000 with {length} characters in base {radix}");
        assert!(found >= 900);
    }
}

#[test]
fn assignments_are_found_in_many_syntaxes() {
    let value = fake("[A-Za-z0-9]{32}");
    for template in [
        "DB_PASSWORD=@\r\n",
        "export AWS_SECRET_ACCESS_KEY='@'",
        "{\"clientSecret\":\"@\"}",
        "\"{\\\"token\\\": \\\"@\\\"}\"",
        "secret_key_base: @ # production",
        "const API_KEY: &str = \"@\";",
        "apiToken := `@`",
        "'password' => '@',",
        "env[\"AUTH_TOKEN\"] = \"@\"",
        "<password>@</password>",
        "Authorization: Bearer @",
        "https://api.acme.io/v1?access_token=@&page=2",
        "postgres://app:@@localhost/app",
    ] {
        assert_eq!(secrets(&template.replacen('@', &value, 1)), [&value], "{template}");
    }
    assert_eq!(secrets(&["mysql://root", "hunter42@db.acme.io/x"].join(":")), ["hunter42"]);
}

#[test]
fn placeholders_references_and_hashes_are_not_secrets() {
    let (random, hex) = (fake("[A-Za-z0-9]{32}"), fake("[0-9a-f]{64}"));
    for text in [
        "password = process.env.DATABASE_PASSWORD_V2",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "const secret = base64UrlDecodeToUint8Array(input)",
        "API_KEY=your-api-key-goes-here-1234",
        "SECRET_KEY = 'correct-horse-battery-staple'",
        "accessToken: 'OAuth2AccessTokenResponse'",
        "private_key: certs/k8s/tls-2048.v2.pem",
        "postgres://postgres:postgres@localhost:5432/app",
        "https://user:password@proxy.acme.io and https://bob:s3cr3tx@example.com",
        "postgres://user%25%26%7C:pass%25%26%7C@db and arn:aws:secret:MyTestSecret-a9b2c3",
        "redis://:${REDIS_PASSWORD}@cache.acme.io",
        "if (pem.startsWith('-----BEGIN RSA PRIVATE KEY-----')) parse(pem)",
        "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq...\n-----END PRIVATE KEY-----",
        &format!("ghp_{}", "x".repeat(36)),
        &["AKIA", "IOSFODNN7EXAMPLE"].concat(),
        &format!("password_hash = '{hex}'\ncacheKey = '{hex}'\npublic_api_key = '{random}'"),
        &format!("password: $2b$10${random}\nnextPageToken: {random}"),
        &format!("apiKey: 'AIza{random}abc', authDomain: 'app.firebaseapp.com'"),
        &pem("CERTIFICATE"),
    ] {
        assert_eq!(secrets(text), [""; 0], "{text}");
    }
}

#[test]
fn a_private_key_is_masked_to_its_last_line() {
    let key = pem("RSA PRIVATE KEY");
    let lines: Vec<_> = key.lines().collect();
    for text in [
        key.clone(),
        key.replace('\n', "\r\n"),
        key.replace('\n', "\n      "),
        key.replace('\n', "\\n"),
        key.replace('\n', "\\n\" +\n  \""),
        key.replacen('\n', "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n", 1),
        lines[..7].join("\n"),
        format!("Private-Lines: 6\n{}\nPrivate-MAC: 00", lines[1..7].join("\n")),
    ] {
        assert_eq!(scan(text.as_bytes()).secret, Some("a private key"), "{text}");
        let masked = String::from_utf8(redact(text.as_bytes())).unwrap();
        assert!(lines[1..7].iter().all(|line| !masked.contains(line)), "{masked}");
        assert_eq!(masked.lines().count(), text.lines().count());
    }
}

#[test]
fn keys_made_by_openssl_are_found() {
    for arguments in ["genpkey -algorithm ed25519", "genrsa", "ecparam -genkey -name prime256v1"] {
        let key = Command::new("openssl").args(arguments.split(' ')).output().unwrap().stdout;
        assert_eq!(scan(&key).secret, Some("a private key"), "{}", key.escape_ascii());
    }
}

#[test]
fn only_plain_certificates_have_no_private_key() {
    let certificate = pem("CERTIFICATE");
    assert!(!has_private_key(format!("# Főtanúsítvány\n{certificate}").as_bytes()));
    assert!(has_private_key(format!("{certificate}-----BEGIN EC PRIVATE KEY-----").as_bytes()));
    assert!(has_private_key(b"\x30\x82\x04\xa4\x02\x01\x00"));
    assert!(has_private_key(certificate.lines().nth(1).unwrap().as_bytes()));
}

#[test]
fn personal_data_and_markings_have_their_classes() {
    for text in ["Ana <ana@acme.io>", "+44 20 7946 0958", "(212) 555-0142.", "4111 1111 1111 1111"]
    {
        assert_eq!(class(text), Class::Personal, "{text}");
    }
    for text in ["// CONFIDENTIAL", "Proprietary and confidential", "Internal use only"] {
        assert_eq!(class(text), Class::Internal, "{text}");
    }
    for text in [
        "git@github.com:a/b vite@5.0.1 icon@2x.png a@example.com",
        "4111 1111 1111 1112, 0.4111111111111111, 2024-01-15 10, 1700000000000",
        "a confidential client",
    ] {
        assert_eq!(class(text), Class::Public, "{text}");
    }
}

#[test]
fn only_scan_stops_at_the_limit() {
    let text = " ".repeat(SCAN_LIMIT) + &fake("ghp_[A-Za-z0-9]{36}");
    assert_eq!(class(&text), Class::Public);
    assert_eq!(secrets(&text).len(), 1);
}

#[test]
fn a_dotenv_file_keeps_its_keys_and_layout() {
    for (text, masked) in [
        (
            "\u{feff}A=b c\r\n\r\nexport B = é\r\nC=\r\n",
            "\u{feff}A=***\r\n\r\nexport B = **\r\nC=\r\n",
        ),
        ("A=\"x\\\"\nB=y\" # why\nC='z'", "A=\"***\n***\" # ***\nC='*'"),
        ("# OLD_KEY=abc\n# it is pw=1\nA=1", "# OLD_KEY=***\n# **********\nA=*"),
        ("A=one\\\ntwo\nC=\"open\nD=1", "A=****\n***\nC=\"****\n***"),
        ("A='c:\\'\nB=\"c:\\\"\nC=c:\\\nD='x'", "A='***'\nB=\"***\"\nC=***\nD='*'"),
        ("KEY=-----\nMIIEvQ\nk3Xb=\nabc==\nB=1", "KEY=*****\n#*****\n#****\n#****\nB=*"),
        ("machine a\npassword x=y\n", "*********\n************\n"),
        ("k3XbQ9z=\n", "********\n"),
        ("A=1\n\0", "*****"),
    ] {
        assert_eq!(all_masked(text), masked);
    }
    assert!(all_masked(&pem("PRIVATE KEY")).chars().all(|c| c == '*' || c == '\n'));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn masking_keeps_the_length_and_agrees_with_scan(
        text in "(token|=|:| |\"|'|\\\\|\r|\n|#|@|://|ghp_|é|-----BEGIN PRIVATE KEY-----|[a-zA-Z0-9]{36}|[0-9]{4}|>|\\.){0,24}"
    ) {
        let (found, masked) = (scan(text.as_bytes()), redact(text.as_bytes()));
        prop_assert_eq!(found.class == Class::Secret, found.secret.is_some());
        prop_assert_eq!(found.class == Class::Secret, masked != text.as_bytes());
        prop_assert_eq!(masked.len(), text.len());
        prop_assert_eq!(redact_all_values(text.as_bytes()).len(), text.len());
    }
}
