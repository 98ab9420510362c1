/** The other end of `runParser`: the request is its argument, the document its input, and the reply its output. */
import { buffer } from "node:stream/consumers";
import { messageOf } from "./errors.ts";

export function parserMain<Request>(parse: (document: Buffer, request: Request) => unknown): void {
  // A library's own printing must not mix with the reply.
  console.log = console.info = console.warn = () => {};
  buffer(process.stdin)
    .then((document) => parse(document, JSON.parse(process.argv[2] ?? "")))
    .then(
      (reply) => process.stdout.write(JSON.stringify(reply), () => process.exit(0)),
      (error) => process.stderr.write(messageOf(error), () => process.exit(1)),
    );
}
