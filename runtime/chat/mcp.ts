import type { McpServer } from "../settings/mcp.ts";
import type { Part, PartContext } from "./part.ts";

export function mcpPart(_name: string, _server: McpServer, _context: PartContext): Part {
  return { services: {}, grants: {}, toolsets: {} };
}
