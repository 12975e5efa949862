//! The resolver that the command sees. It answers every query itself, so a lookup sends nothing out.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use fusejail_policy::hosts::Host;
use parking_lot::Mutex;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};

use crate::names::Names;

/// A query has one name of at most 255 bytes, and perhaps a few options.
const LONGEST_QUERY: usize = 1232;
const TIME_TO_LIVE: u32 = 3600;

/// The reply to `query`, unless it is none.
pub fn answer(query: &[u8], names: &Mutex<Names>) -> Option<Vec<u8>> {
    // The parser makes room for as many records as the header counts.
    if !matches!(query.get(4..12)?, [0, 1, 0, 0, 0, 0, 0, 0 | 1]) {
        return None;
    }
    let query = Packet::parse(query).ok().filter(|it| !it.has_flags(PacketFlag::RESPONSE))?;
    let question = query.questions.first()?;
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    reply.questions.push(question.clone());

    let labels = question.qname.get_labels().iter().map(|label| tame(label.as_ref()));
    let data = match (addresses(&labels.collect::<Vec<_>>().join("."), names), question.qtype) {
        (Some((v4, _)), QTYPE::TYPE(TYPE::A)) => Some(RData::A(v4.into())),
        (Some((_, v6)), QTYPE::TYPE(TYPE::AAAA)) => Some(RData::AAAA(v6.into())),
        (Some(_), _) => None,
        (None, _) => {
            *reply.rcode_mut() = RCODE::NameError;
            None
        }
    };
    let record = |data| ResourceRecord::new(question.qname.clone(), CLASS::IN, TIME_TO_LIVE, data);
    reply.answers.extend(data.map(record));
    reply.build_bytes_vec().ok()
}

/// A label may hold any byte. With `_` for the odd ones, its lookup can still be logged.
fn tame(label: &[u8]) -> String {
    let is_plain = |at: usize, byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' && at > 0;
    label
        .iter()
        .enumerate()
        .map(|(at, byte)| if is_plain(at, *byte) { char::from(*byte) } else { '_' })
        .collect()
}

fn addresses(name: &str, names: &Mutex<Names>) -> Option<(Ipv4Addr, Ipv6Addr)> {
    let Host::Name(name) = Host::parse(name)? else { return None };
    let is_own =
        name.as_bytes().eq_ignore_ascii_case(rustix::system::uname().nodename().to_bytes());
    match name.rsplit('.').next()? {
        "arpa" if name.ends_with(".in-addr.arpa") || name.ends_with(".ip6.arpa") => None,
        last if last == "localhost" || is_own => Some((Ipv4Addr::LOCALHOST, Ipv6Addr::LOCALHOST)),
        _ => names.lock().assign(Host::Name(name)),
    }
}

pub async fn serve_datagrams(socket: UdpSocket, names: &Mutex<Names>) {
    let mut query = [0; LONGEST_QUERY];
    while let Ok((length, from)) = socket.recv_from(&mut query).await {
        if let Some(reply) = answer(&query[..length], names) {
            let _ = socket.send_to(&reply, from).await;
        }
    }
}

pub async fn serve_stream(mut stream: TcpStream, names: &Mutex<Names>) -> io::Result<()> {
    loop {
        let mut query = vec![0; LONGEST_QUERY.min(stream.read_u16().await?.into())];
        stream.read_exact(&mut query).await?;
        let reply = answer(&query, names).ok_or(io::ErrorKind::InvalidData)?;
        stream.write_all(&[&(reply.len() as u16).to_be_bytes(), &reply[..]].concat()).await?;
    }
}
