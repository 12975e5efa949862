//! Copying between two sockets inside the kernel.

use std::io;

use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
use tokio::io::Interest;
use tokio::net::TcpStream;

/// A user's pipes share a quota, so only one that has carried this much is given this much room.
const LARGE: usize = 1 << 20;

pub async fn both_ways(one: &TcpStream, other: &TcpStream) -> io::Result<()> {
    tokio::try_join!(one_way(one, other), one_way(other, one)).map(drop)
}

/// Copies until `from` ends, and then ends `to`.
pub async fn one_way(from: &TcpStream, to: &TcpStream) -> io::Result<()> {
    from.readable().await?;
    let (out, into) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
    let (flags, mut total) = (SpliceFlags::NONBLOCK | SpliceFlags::MOVE, 0_usize);
    loop {
        let fill = || Ok(splice(from, None, &into, None, LARGE, flags)?);
        let length = from.async_io(Interest::READABLE, fill).await?;
        if length == 0 {
            let _ = rustix::net::shutdown(to, rustix::net::Shutdown::Write);
            return Ok(());
        }
        let mut left = length;
        while left > 0 {
            let drain = || Ok(splice(&out, None, to, None, left, flags)?);
            left -= to.async_io(Interest::WRITABLE, drain).await?;
        }
        if total < LARGE && total + length >= LARGE {
            let _ = fcntl_setpipe_size(&into, LARGE);
        }
        total = total.saturating_add(length);
    }
}

/// Has closing `stream` reset it, so that its peer does not take a failure for the end of the data.
pub fn abort(stream: &TcpStream) {
    let _ = rustix::net::sockopt::set_socket_linger(stream, Some(std::time::Duration::ZERO));
}

pub async fn send(mut bytes: &[u8], to: &TcpStream) -> io::Result<()> {
    while !bytes.is_empty() {
        bytes =
            &bytes[to.async_io(Interest::WRITABLE, || Ok(rustix::io::write(to, bytes)?)).await?..];
    }
    Ok(())
}
