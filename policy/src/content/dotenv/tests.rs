use proptest::prelude::*;

use crate::content::tests::{fake, seeded};

const FILE: &str = "# The database, HIDDEN\n\
    PORT=3000 # HIDDEN\n\
    export DB_PASSWORD=\"HIDDEN one\"\n\
    PIN=HIDDEN # HIDDEN\n\
    CERT='HIDDEN\nHIDDEN'\n\
    ALIAS=${DB_PASSWORD}\n\
    VITE_API_URL=https://api.acme.io\n";

fn show(text: &str) -> String {
    String::from_utf8(super::show(text.as_bytes())).unwrap()
}

fn merge(original: &str, edited: &str) -> Option<String> {
    super::merge(original.as_bytes(), edited.as_bytes()).map(|it| String::from_utf8(it).unwrap())
}

#[test]
fn only_what_is_plainly_no_secret_is_shown() {
    let random = fake("[A-Za-z0-9]{24}");
    for line in [
        "PORT=3000",
        "DEBUG=True",
        "NODE_ENV=development",
        "TOKEN_TTL=3600",
        "DB_HOST=db.acme.io",
        "DATABASE_URL=\"file:./db.sqlite\"",
        "DATABASE_URL=local.db",
        "DATA='c:\\données\\'",
        "NEXTAUTH_URL=http://localhost:${PORT}/api?v=2",
        "VITE_TITLE=\"My app\"",
        "VITE_TITLE=\"Bob's app\"",
        "UPLOAD_DIR=data/uploads",
        "ADDR=localhost:8080",
        "API_KEY=",
        &format!("NEXT_PUBLIC_SUPABASE_ANON_KEY={random}"),
    ] {
        assert_eq!(show(line), line);
    }
    for line in [
        "NAME=word",
        "DB_PASSWORD=1234",
        "PIN=1234",
        "PASSCODE=123456",
        "SECRET_KEY=/a/b",
        "CARD=4111111111111111",
        "DATABASE_URL=postgres://me:pw@db/app",
        "FEED=https://acme.io/?token=abc",
        "VITE_API_KEY=abc",
        "VITE_TEST_PASSWORD=abc",
        "VITE_DB=postgres://me:pw@db/app",
        &format!("HOOK=https://acme.io/in/{random}"),
        &format!("DATA=/{random}"),
        &format!("VITE_GH={}", fake("ghp_[A-Za-z0-9]{36}")),
    ] {
        let (key, value) = line.split_once('=').unwrap();
        assert_eq!(show(line), format!("{key}={}", "*".repeat(value.len())));
    }
}

#[test]
fn edits_keep_the_real_values_of_the_other_lines() {
    for original in [FILE.to_owned(), format!("\u{feff}{}", FILE.replace('\n', "\r\n"))] {
        let shown = show(&original);
        assert!(!shown.contains("HIDDEN") && shown.len() == original.len());
        for (from, to) in [
            ("3000", "4000"),
            ("VITE_API", "NEW=\"a*b $PORT\"\n# why\nVITE_API"),
            ("export ", ""),
            ("PIN=", "# PIN="),
            ("https://api.acme.io", "'two\nlines'"),
        ] {
            assert_eq!(
                merge(&original, &shown.replace(from, to)),
                Some(original.replace(from, to))
            );
        }
    }
    assert_eq!(merge("A=word\n", "A=\"****\"\n").unwrap(), "A=word\n");
    assert_eq!(merge("A=word\n", "A=other\n").unwrap(), "A=other\n# A=word\n");
    assert_eq!(merge("A=one\nA=two\n", "A='***'\nA='***'\n").unwrap(), "A=one\nA=two\n");
    assert_eq!(merge("# PORT=1\n", &show("# PORT=1\n")[2..]).unwrap(), "PORT=1\n");
    assert_eq!(merge("A=xy", "A=**B=1\n"), None);
}

#[test]
fn lines_that_look_alike_when_masked_keep_their_own_values() {
    let both = "# K=aaaa\n# K=bbbb\nPORT=1\n";
    assert_eq!(merge(both, "K=****\n# K=****\nPORT=1\n").unwrap(), both[2..]);
    assert_eq!(merge(both, "# K=****\nK=****\nPORT=1\n").unwrap(), "# K=aaaa\nK=bbbb\nPORT=1\n");
    let merged = merge("K=aaaa\nPORT=1\nK=bbbb\n", "PORT=1\nK=****\n");
    assert_eq!(merged.unwrap(), "PORT=1\nK=bbbb\n# K=aaaa\n");
    // Either the lines or their values have changed places.
    assert_eq!(merge("K=aaaa\n# K=bbbb\n", "# K=****\nK=****\n"), None);
}

#[test]
fn a_masked_line_that_is_gone_stays_as_a_comment_and_can_come_back() {
    let emptied = merge("A='word'\nPORT=1\n", "").unwrap();
    assert_eq!(emptied, "# A='word'\n");
    assert_eq!(merge(&emptied, "A='****'\n").unwrap(), "A='word'\n");
    let shown = show(FILE);
    for length in 0..shown.len() {
        let merged = merge(FILE, &shown[..length]);
        assert!(merged.is_none_or(|it| it.matches("HIDDEN").count() == 7), "{length}");
    }
}

#[test]
fn an_edit_that_would_bare_refer_to_or_save_a_mask_is_refused() {
    let shown = show(FILE);
    for line in [
        "VITE_X=\"",
        "VITE_X=it's",
        "VITE_X=a\\",
        "VITE_X='a\\'",
        "VITE_X=${DB_PASSWORD}",
        "VITE_X='$CERT'",
        "VITE_X=${UNSET:-${ALIAS}}",
        "VITE_X=${GITHUB_TOKEN}",
        "VITE_X=${DATABASE_URL}",
        "VITE_X=${!NAME}",
        "VITE_X=$(cat .env)",
        "VITE_X=`cat .env`",
        "VITE_X: $CERT",
        "# a\u{2028}VITE_X=$CERT",
        "VITE_X=******",
        "URL=postgres://me:**********@db",
    ] {
        assert_eq!(merge(FILE, &format!("A=1\n{line}\n{shown}")), None, "{line}");
        assert_eq!(merge(FILE, &format!("{shown}{line}\n")), None, "{line}");
    }
    assert_eq!(merge(FILE, &shown.replace("DB_PASSWORD=", "VITE_X=")), None);
}

#[test]
fn a_comment_is_no_way_around_a_mask() {
    assert_eq!(merge("# NAME=word\n", "# NAME=****\nVITE_X=${NAME}\n"), None);
    assert_eq!(merge("# VITE_X=a word\n", "VITE_X=******\n"), None);
    let emptied = merge("A='one\nHIDDEN=2'\nHIDDEN too\n", "").unwrap();
    assert_eq!(emptied, "# A='one\n# | HIDDEN=2'\n# | HIDDEN too\n");
    assert!(!show(&emptied).contains("HIDDEN"));
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn no_run_of_accepted_edits_bares_or_loses_a_value_or_saves_a_mask(
        edits in prop::collection::vec(
            (any::<prop::sample::Index>(), 0..40usize, "(\n|VITE_A=|PIN=|\\\\|\"|'|#| |1){0,4}"),
            1..5,
        ),
    ) {
        let mut real = FILE.to_owned();
        for (from, length, insertion) in edits {
            let mut edited = show(&real);
            let from = from.index(edited.len());
            edited.replace_range(from..edited.len().min(from + length), &insertion);
            real = merge(&real, &edited).unwrap_or(real);
            prop_assert!(!real.contains("***") && !show(&real).contains("HIDDEN"), "{real}");
            prop_assert!(real.matches("HIDDEN").count() >= FILE.matches("HIDDEN").count(), "{real}");
        }
    }
}
