/** Masks the secrets in what people type. A long text takes too long for the event loop, so threads do it. */
import { Worker } from "node:worker_threads";
import { inPackage } from "../../places.ts";

/** The work gets what was `typed`, and every reader gets what is `shown`. */
export interface Scanned<Value> {
  typed: Value;
  shown: Value;
}

/** Longer texts have a thread of their own, so that they hold up nobody's ordinary message. */
const longText = 16 << 10;

/** Its thread starts on first use, and answers in order. */
function createLane(): (json: string) => Promise<string> {
  const waiting: PromiseWithResolvers<string>[] = [];
  let thread: Worker | undefined;

  function start(): Worker {
    const started = new Worker(inPackage("dist/scanner.cjs"));
    started.on("message", (json: string) => waiting.shift()?.resolve(json));
    started.on("error", (error) => {
      thread = undefined;
      for (const { reject } of waiting.splice(0)) reject(error);
    });
    started.unref();
    return started;
  }

  return (json) => {
    const answer = Promise.withResolvers<string>();
    thread ??= start();
    thread.postMessage(json);
    waiting.push(answer);
    return answer.promise;
  };
}

export function createScanner() {
  const [short, long] = [createLane(), createLane()];
  /** Takes JSON data. */
  return async <Value>(typed: Value): Promise<Scanned<Value>> => {
    const json = JSON.stringify(typed);
    const masked = await (json.length > longText ? long : short)(json);
    return { typed, shown: masked === json ? typed : JSON.parse(masked) };
  };
}
