use std::net::IpAddr;

use super::*;

fn patterns(texts: &[&str]) -> Vec<HostPattern> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

fn to(text: &str) -> Destination {
    Destination::parse(text, 443).unwrap()
}

/// `METHOD URL`, with a body if it is no `GET`.
fn request<'a>(line: &'a str, headers: &'a [(&'a str, &'a [u8])]) -> HttpRequest<'a> {
    let (method, url) = line.split_once(' ').unwrap();
    let (path, query) = url.split_once('?').map_or((url, None), |(path, it)| (path, Some(it)));
    HttpRequest { method, path, query, headers, has_body: method != "GET", is_encrypted: true }
}

#[test]
fn the_first_row_that_matches_wins() {
    let rules = HostRules {
        denied: patterns(&["bad.corp.test", "gitlab.com"]),
        no_uploads: patterns(&["wiki.corp.test"]),
        tokens: patterns(&["api.corp.test", "bad.corp.test"]),
        allowed: patterns(&["*.corp.test", "localhost:5432"]),
        download: patterns(&["cdn.test", "cdn.corp.test"]),
        ..HostRules::default()
    };
    for (destination, reach, reason) in [
        ("bad.corp.test", Reach::Nothing, "deny-host"),
        ("gitlab.com", Reach::Nothing, "deny-host"),
        ("API.corp.test.", Reach::Https, "token"),
        ("cdn.corp.test:80", Reach::Anything, "allow-host"),
        ("wiki.corp.test", Reach::Download, "allow-host"),
        ("[::1]:5432", Reach::Anything, "allow-host"),
        ("cdn.test", Reach::Download, "download-host"),
        ("github.com", Reach::Download, "built-in-host"),
        ("telemetry.nextjs.org", Reach::Nothing, "telemetry"),
        ("github.com:22", Reach::Nothing, "unlisted-host"),
        ("corp.test", Reach::Nothing, "unlisted-host"),
        ("evilcorp.test", Reach::Nothing, "unlisted-host"),
        ("localhost:5433", Reach::Nothing, "unlisted-host"),
    ] {
        let verdict = rules.decide(&to(destination));
        assert_eq!((verdict.reach, verdict.reason.id()), (reach, reason), "{destination}");
    }
}

#[test]
fn a_host_that_is_miswritten_is_refused_with_the_cause() {
    for (text, cause) in [
        ("", "is empty"),
        ("*", "--network open"),
        ("a.*.test", "`*.suffix`"),
        ("a.test/path", "one whole host"),
        ("10.0.0.0/8", "range"),
        ("a.test:0", "port"),
        ("a.test,b.test", "one host at a time"),
        ("bücher.test", "xn--"),
        ("127.1", "neither"),
        ("0x7f000001", "neither"),
        ("me:hunter2@a.test", "no login"),
    ] {
        let error = text.parse::<HostPattern>().unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{text}: {error}");
    }
    assert_eq!(patterns(&["https://A.test/"]), patterns(&["a.test"]));
}

#[test]
fn an_address_of_this_machine_is_known_however_it_is_spelled() {
    let is_own = |address: IpAddr| address == IpAddr::from([192, 0, 2, 7]);
    let local = "127.9.9.9 0.0.0.0 169.254.0.1 192.0.2.7 :: ::1 fe80::1 ::ffff:127.0.0.1 \
        ::ffff:192.0.2.7 64:ff9b::7f00:1 2002:a9fe:1::";
    for (addresses, expected) in
        [(local, true), ("10.0.0.1 192.168.1.1 fd00::1 2001:db8::1", false)]
    {
        for address in addresses.split(' ') {
            assert_eq!(is_local(address.parse().unwrap(), &is_own), expected, "{address}");
        }
    }
}

#[test]
fn only_a_request_that_reads_is_a_download() {
    let git: &[(&str, &[u8])] = &[("content-type", b"application/x-git-upload-pack-request")];
    let json: &[(&str, &[u8])] = &[("content-type", b"application/json")];
    for (line, headers, is_download) in [
        ("GET /a.git/info/refs?service=git-upload-pack", &[][..], true),
        ("POST /a.git/git-upload-pack", git, true),
        ("POST /-/npm/v1/security/advisories/bulk", json, true),
        ("GET /a.git/info/refs?service=git%2dreceive-pack", &[], false),
        ("GET /a?_method=DELETE", &[], false),
        ("HEAD /with-a-body", &[], false),
        ("POST /a.git/git-upload-pack", json, false),
        ("POST /a.git/git-receive-pack?/git-upload-pack", git, false),
        ("POST /gists/../a.git/git-upload-pack", git, false),
        ("POST /gists;/git-upload-pack", git, false),
        ("POST /api/v4/projects/1/repository/files/git-upload-pack", git, false),
        ("PUT /-/npm/v1/security/audits", json, false),
    ] {
        assert_eq!(request(line, headers).is_download(), is_download, "{line}");
    }
}

#[test]
fn a_credential_is_for_downloads_below_the_longest_url() {
    let urls =
        ["https://a:1@corp.test/npm", "https://b:2@corp.test/npm/team/", "https://c:3@github.com"];
    let all = urls.map(|url| Registry::parse(url).unwrap());
    let given = |host, request: HttpRequest| {
        let found = Registry::credential_for(&all, &to(host), &request)?;
        all.iter().position(|it| it.credential.as_ref() == Some(found))
    };
    for (line, expected) in [
        ("GET /npm/@acme%2fa", Some(0)),
        ("GET /npm/@acme/a/-/a-1.0.0.tgz", Some(0)),
        ("GET /npm/team/a", Some(1)),
        ("PUT /npm/a", None),
        ("GET /npm-other/a", None),
        ("GET /npm/%252e%252e/admin", None),
        ("GET /npm/a\\..\\..\\admin", None),
        ("GET /npm/..;/admin", None),
        ("GET /npm//-/NPM/v1/tokens", None),
        ("GET /npm/%2d/user/org.couchdb.user:me", None),
    ] {
        assert_eq!(given("corp.test", request(line, &[])), expected, "{line}");
    }
    let download = request("GET /npm/a", &[]);
    assert_eq!(given("corp.test", HttpRequest { is_encrypted: false, ..download }), None);
    assert_eq!([given("corp.test:8443", download), given("github.com", download)], [None; 2]);
}

#[test]
fn a_stand_in_keeps_only_the_kind_of_key() {
    let value = "sk-ant-api03-Zq3Xk9Lm2Vb7Zq3Xk9Lm2Vb7Zq3Xk9Lm2Vb7";
    let stand_in = stand_in_for(value);
    assert!(stand_in.starts_with("sk-ant-fusejail") && stand_in != stand_in_for(value));
    assert!(stand_in_for("my-pass-word").starts_with("fusejail"));
}

#[test]
fn the_manual_lists_the_built_in_hosts() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/network.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let lists = [include_str!("../../data/hosts.txt"), include_str!("../../data/telemetry.txt")];
    for host in lists.iter().flat_map(|list| list.lines()) {
        assert!(
            host.is_empty() || host.starts_with('#') || manual.contains(&format!("`{host}`")),
            "{host}"
        );
    }
}
