//! `fusejail mcp`

use std::process::ExitCode;

use anyhow::Context;
use fusejail_policy::audit::RunKind;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::signal::unix::{SignalKind, signal};

use crate::mcp::Server;
use crate::{browse, say};

/// The longest message from the client, in bytes.
const MAX_MESSAGE: usize = 1 << 20;

/// Serve cat, ls, stat and search to a language model, over MCP on stdin and stdout
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let control = browse::saved_roots(RunKind::Mcp).build()?;
        if browse::has_no_roots(&control) {
            say(format_args!("fusejail: {}", browse::NO_ROOTS));
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let served = runtime.block_on(async {
            // Clients end a server with a signal, and its log should still be sealed.
            let mut terminate = signal(SignalKind::terminate())?;
            let mut interrupt = signal(SignalKind::interrupt())?;
            tokio::select! {
                served = serve(Server::new(control.files())) => served,
                _ = terminate.recv() => Ok(()),
                _ = interrupt.recv() => Ok(()),
            }
        });
        // A read of stdin cannot be cancelled, so it is not waited for.
        runtime.shutdown_background();
        control.close_with(served.is_ok().then_some(0))?;
        served.map(|()| ExitCode::SUCCESS)
    }
}

async fn serve(server: Server) -> anyhow::Result<()> {
    let stdio = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout());
    match server.serve(stdio.with_max_line_length(MAX_MESSAGE)).await {
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        started => {
            started.context("the client did not start an MCP session")?.waiting().await?;
            Ok(())
        }
    }
}
