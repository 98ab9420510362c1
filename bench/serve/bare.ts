/** The peer: a health check from `node:http` alone. It shows what the load on the machine costs any server. */
import { createServer } from "node:http";

const server = createServer((_, response) => response.end('{"ok":true}'));
server.listen(0, "127.0.0.1", () => process.send?.(server.address() ?? ""));
process.on("disconnect", () => process.exit());
