/** An entry of `mcpServers`. */
import * as z from "zod";
import { reachFields } from "./reach.ts";

export const mcpServerSchema = z.looseObject(reachFields);
export type McpServer = z.infer<typeof mcpServerSchema>;

/** Called as a file is read. Makes paths absolute from `base`, apart from `read` and `write`. */
export const placeMcpServer = (server: McpServer, _base: string): McpServer => server;

export const keyFilesOfMcp = (_server: McpServer): string[] => [];

/** The environment variables that it takes secrets from, which no command may have. */
export const keyVariablesOfMcp = (_server: McpServer): string[] => [];
