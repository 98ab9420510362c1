import { defineService } from "../../sdk/index.ts";
import { mcp } from "./interface.ts";

export default defineService({ targets: mcp.targets, ops: {} });
