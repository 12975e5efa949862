//! The MCP server: the four file commands as tools for a language model.

mod tools;

use fusejail_policy::Files;
use fusejail_policy::content::redact;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::Semaphore;

/// How many calls are worked on at once. Each may hold a file in memory.
const AT_ONCE: usize = 4;

const INSTRUCTIONS: &str = "Read-only access to the folders that the user has granted. \
    To find them, list / and go down: a folder above a root shows only the way to it. \
    Secrets are withheld, and no argument changes that.";

pub struct Server {
    files: Files,
    turns: Semaphore,
}

impl Server {
    pub fn new(files: Files) -> Self {
        Self { files, turns: Semaphore::new(AT_ONCE) }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("fusejail", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::descriptions()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = tools::named(&request.name) else {
            return Err(ErrorData::invalid_params("the tools are cat, ls, stat and search", None));
        };
        let _turn = self.turns.acquire().await;
        let (files, arguments) = (self.files.clone(), request.arguments.unwrap_or_default());
        let outcome = tokio::task::spawn_blocking(move || tool(&files, arguments.into())).await;
        let result = match outcome.map_err(|e| ErrorData::internal_error(e.to_string(), None))? {
            Ok(parts) => CallToolResult::success(parts.iter().map(|part| checked(part)).collect()),
            Err(error) => CallToolResult::error(vec![checked(&error.to_string())]),
        };
        Ok(result.into())
    }
}

/// Every text leaves through here, since even a file's name can hold a token.
fn checked(text: &str) -> ContentBlock {
    ContentBlock::text(String::from_utf8_lossy(&redact(text.as_bytes())))
}
