/** All that leaves the process passes this: secrets are masked, and the host's paths have stand-ins. */
import { createMasker, type Mask } from "../../secrets/mask.ts";
import type { WorkEvent } from "../runs/shapes.ts";
import { endsStreams, isPiece, type Piece } from "./backlog.ts";
import type { Literals } from "./literals.ts";
import { type HeldStream, holdStream } from "./stream.ts";

export type Screen = ReturnType<typeof createScreen>;

export function createScreen(literals: Literals) {
  const streams = new Map<string, Map<Piece["type"], HeldStream>>();
  let loading: Promise<Mask> | undefined;
  function masker(): Promise<Mask> {
    loading ??= createMasker();
    return loading;
  }
  const whole = async <Value>(value: Value): Promise<Value> => (await masker())(literals.replace(value));

  async function streamOf({ agent, type }: Piece): Promise<HeldStream> {
    const ofAgent = streams.get(agent) ?? new Map<Piece["type"], HeldStream>();
    const stream = ofAgent.get(type) ?? holdStream(literals, await masker());
    streams.set(agent, ofAgent.set(type, stream));
    return stream;
  }

  async function rest(agent: string): Promise<Piece[]> {
    const pieces: Piece[] = [];
    for (const [type, pass] of streams.get(agent) ?? [])
      pieces.push({ agent, type, text: await pass("", true) });
    streams.delete(agent);
    return pieces;
  }

  return {
    whole,
    /** One batch at a time. */
    async events(batch: WorkEvent[]): Promise<WorkEvent[]> {
      const others = (await whole(batch.filter((event) => !isPiece(event)))).values();
      const shown: WorkEvent[] = [];
      for (const event of batch) {
        if (isPiece(event)) {
          shown.push({ ...event, text: await (await streamOf(event))(event.text) });
          continue;
        }
        // What a retry voids may end in half a secret, which no rule knows.
        if (event.type === "retry") streams.delete(event.agent);
        else if (endsStreams(event) && "agent" in event) shown.push(...(await rest(event.agent)));
        shown.push(others.next().value as WorkEvent);
      }
      return shown.filter((event) => !isPiece(event) || event.text);
    },
  };
}
