# shellcheck shell=bash
# The official TypeScript SDK, whose client tests `fusejail mcp`.
part node
tool mcp-sdk from_npm @modelcontextprotocol/sdk@1.32.3
