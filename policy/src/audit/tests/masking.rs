use std::ffi::OsString;

use super::super::command::masked;

/// Arguments are separated by `|`.
fn mask(line: &str) -> String {
    masked(&line.split('|').map(OsString::from).collect::<Vec<_>>()).join("|")
}

#[test]
fn credentials_are_masked_as_arguments_and_inside_scripts() {
    let lines = [
        "--token=XX",
        "--password|XX",
        "--db-pass|XX XX",
        "--apiKey=XX XX",
        "NPM_TOKEN=XX",
        "PGPASSWORD=XX XX",
        "--data|db_password=XX",
        "--//registry.invalid/:_authToken=XX",
        "set|//registry.invalid/:_authToken|XX",
        "set|aws_secret_access_key|XX",
        "https://XX@example.com/a",
        "--repo=https://me:XX@XX@example.com",
        "postgres://me:XX/XX@example.com/db",
        "https://example.com/?a=1&access_token=XX",
        "-H|Authorization: Bearer XX",
        "-H|Authorization:Basic XX",
        "-H|X-Api-Key: XX",
        "-H|Cookie: a=XX; b=XX",
        "-u|me:XX",
        "--user=me:XX",
        r#"--json|{"user": "me", "password": "XX XX"}"#,
    ];
    for line in lines {
        let masked = mask(&format!("tool|{line}|last"));
        assert!(!masked.contains("XX") && masked.ends_with("|last"), "{masked}");

        let single = |word: &str| format!("'{word}'");
        let double = |word: &str| format!("\"{}\"", word.replace('"', "\\\""));
        let escaped = |word: &str| word.replace(' ', "\\ ").replace('"', "\\\"");
        let if_needed = |word: &str| if word.contains(' ') { single(word) } else { word.into() };
        let styles: [&dyn Fn(&str) -> String; 4] = [&single, &double, &escaped, &if_needed];
        for quote in styles {
            let script = line.split('|').map(quote).collect::<Vec<_>>().join(" ");
            let masked = mask(&format!("sh|-c|tool {script} && last"));
            assert!(
                !masked.contains("XX") && masked.ends_with("&& last"),
                "{script} gave {masked}"
            );
        }
    }
}

#[test]
fn only_the_credential_goes() {
    assert_eq!(mask("sh|-ec|TOKEN='a b' npm i"), "sh|-ec|TOKEN=[redacted] npm i");
    assert_eq!(
        mask("git|clone|https://a:b@example.com/c"),
        "git|clone|https://[redacted]@example.com/c"
    );
    for plain in [
        "npm|create|vite@latest|my-app|--|--template|react",
        "cookiecutter|--no-input|gh:a/b|author=Me|project_path=x",
        "npx|--registry|http://example.com:8080/@scope/name|--no-auth|app",
        "sh|-c|NODE_ENV=production cat ~/.ssh/id_rsa secret tokens.txt",
    ] {
        assert_eq!(mask(plain), plain);
    }
}

#[test]
fn a_token_of_a_known_format_is_masked_wherever_it_stands() {
    let token = ["ghp", "Zk3vQ9xLm2Rt7YwB4nHc8JdF6sPa1GeU5oXi"].join("_");
    assert_eq!(
        mask(&format!("login|{token}|echo {token} >x")),
        "login|[redacted]|echo [redacted] >x"
    );
}

#[test]
fn a_huge_argument_is_left_out_whole() {
    assert_eq!(mask(&format!("echo|{}|b", "a".repeat(1 << 20))), "echo|[2 more left out]");
}
