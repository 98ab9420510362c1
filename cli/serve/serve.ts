import { type ServeOptions, startServer } from "../../server/start.ts";
import { onEndingSignals } from "../signals.ts";
import { print } from "../text.ts";

export async function serveCommand(flags: ServeOptions & { json?: boolean }): Promise<number> {
  const { url, firstToken, close } = await startServer(flags);
  print(JSON.stringify({ url, token: firstToken }));
  await new Promise(onEndingSignals);
  await close();
  return 0;
}
