//! What must hold of any bytes that a command sends to the guarded network. The coverage-guided
//! target in `fuzz/` shares this file.

use fusejail_network::is_stand_in;
use fusejail_network::parsers::{Mask, Names, Reader, answer};
use fusejail_policy::hosts::{Destination, HostPattern, HttpRequest, Reach, Registry};
use parking_lot::Mutex;

use super::properties::Property;

/// A reply belongs to its query, is small, and gives no address outside the jail.
pub const LOOKUP: Property = Property {
    samples: || {
        let head = "\0\x07\x01\0\0\x01\0\0\0\0\0";
        vec![
            format!("{head}\0\x03www\x07example\x04test\0\0\x01\0\x01"),
            format!("{head}\x01\x01a\x04test\0\0\x1c\0\x01\0\0\x29\x04\0\0\0\0\0\0\0"),
        ]
    },
    check: |_, query| {
        let names = Mutex::new(Names::default());
        let Some(reply) = answer(query, &names) else { return false };
        assert!(reply[..2] == query[..2] && reply.len() <= 600);
        for name in names.lock().unused() {
            assert!(name.to_string().bytes().all(|byte| byte.is_ascii_graphic()));
        }
        if let [.., 0, 4, a, b, c, d] = reply[..]
            && reply[7] == 1
        {
            let address = std::net::IpAddr::from([a, b, c, d]);
            assert!(is_stand_in(address) || address.is_loopback());
        }
        true
    },
};

/// A TLS greeting names the same server however it is cut, and is passed on as it came.
pub const GREETING: Property = Property {
    samples: || {
        let sized = |text: String| format!("\0{}{text}", char::from(text.len() as u8));
        let name = sized(sized(format!("\0{}", sized("www.example.test".into()))));
        let extensions = sized(format!("\0\0{name}\0\x0d\0\x04\0\x02\x04\x03"));
        let hello = format!("\x03\x03{}\0\0\x02\x13\x01\x01\0{extensions}", "r".repeat(32));
        vec![format!("\x16\x03\x01{}", sized(format!("\x01\0{}", sized(hello))))]
    },
    check: |_, bytes| {
        let read = |size: usize| {
            let mut reader = Reader::default();
            bytes.chunks(size).find_map(|piece| reader.feed(piece).transpose())?.ok()
        };
        let Some((whole, cut)) = read(2048).zip(read(7)) else { return false };
        assert!(whole.name == cut.name && bytes.starts_with(&cut.bytes));
        true
    },
};

/// A registry's credential goes only with a download from below its URL.
pub const REQUEST: Property = Property {
    samples: || {
        let requests = [
            "GET /npm/@acme%2fa/-/a-1.0.0.tgz?v=1\naccept: */*",
            "POST /npm/a.git/git-upload-pack\ncontent-type: application/x-git-upload-pack-request",
            "GET /npm/a/%2e%2e/../-/npm/v1/tokens;x\nx-http-method-override: PUT",
        ];
        requests.map(String::from).into()
    },
    check: |_, bytes| {
        let text = String::from_utf8_lossy(bytes);
        let mut lines = text.lines();
        let Some((method, url)) = lines.next().and_then(|it| it.split_once(' ')) else {
            return false;
        };
        let (path, query) = url.split_once('?').map_or((url, None), |(it, rest)| (it, Some(rest)));
        let headers = lines.filter_map(|line| line.split_once(": "));
        let headers: &Vec<_> = &headers.map(|(name, value)| (name, value.as_bytes())).collect();
        let has_body = method == "POST";
        let request = HttpRequest { method, path, query, headers, has_body, is_encrypted: true };
        let all = [Registry::parse("https://me:pw@packages.test/npm/").unwrap()];
        if Registry::credential_for(&all, &all[0].at, &request).is_some() {
            assert!(request.is_download() && path.starts_with("/npm") && !path.contains("/../"));
        }
        let is_allowed = request.decide(Reach::Download).is_ok();
        assert!(!is_allowed || ["GET", "HEAD", "POST"].contains(&method));
        is_allowed
    },
};

/// The rule that a hint names for a destination covers it.
pub const HOST: Property = Property {
    samples: || ["Www.Example.test.:8443", "[fd00::1]:80", "10.0.0.1"].map(String::from).into(),
    check: |_, bytes| {
        let text = String::from_utf8_lossy(bytes);
        let _ = text.parse::<HostPattern>();
        let Some(to) = Destination::parse(&text, 443) else { return false };
        assert_eq!(Destination::parse(&to.to_string(), 1).as_ref(), Some(&to));
        assert!(to.pattern().to_string().parse::<HostPattern>().unwrap().covers(&to));
        true
    },
};

/// A reply keeps its length and loses the credential, however it is cut.
pub const ECHO: Property = Property {
    samples: || vec![r#"3{"seen": "Bearer ab/cd+ab=", "again": "ab%2Fcd%2Bab%3D"}"#.into()],
    check: |_, bytes| {
        const SECRET: &[u8] = b"ab/cd+ab=";
        let Some((size, reply)) = bytes.split_first() else { return false };
        let mut mask = Mask::new(vec![SECRET.into()]);
        let pieces = reply.chunks(usize::from(size % 16) + 1);
        let mut shown: Vec<u8> = pieces.flat_map(|piece| mask.feed(piece)).collect();
        shown.extend(mask.finish());
        assert!(shown.len() == reply.len() && shown.windows(SECRET.len()).all(|it| it != SECRET));
        shown != reply
    },
};
