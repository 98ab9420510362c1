/** The reference MCP file server over stdio, through the official client. */
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { fileText, mustBe, type PeerTask, time } from "../timing.ts";

export default async function measure({ data, workload }: PeerTask): Promise<number> {
  const server = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));
  const client = new Client({ name: "nucleus-bench", version: "1" });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [server, data], stderr: "ignore" }),
  );
  const request = { name: "read_text_file", arguments: { path: join(data, "file.txt") } };
  const ms = await time(workload, async () => {
    const { content } = await client.callTool(request);
    mustBe((content as { text: string }[])[0]?.text, fileText);
  });
  await client.close();
  return ms;
}
