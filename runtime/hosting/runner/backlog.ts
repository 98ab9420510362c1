/** Events that wait to be sent. However slowly the server reads, they take bounded room. */
import type { WorkEvent } from "../runs/shapes.ts";

export type Piece = Extract<WorkEvent, { type: "text" | "reasoning" }>;
export const isPiece = (event: WorkEvent): event is Piece =>
  event.type === "text" || event.type === "reasoning";

export const mostWaiting = 16 << 20;

export function createBacklog(most = mostWaiting) {
  let events: WorkEvent[] = [];
  /** By agent, its latest event. */
  const latest = new Map<string, WorkEvent>();
  /** Streams that have lost a piece. The rest of such a one could be the rest of a secret. */
  const broken = new Set<string>();
  let [size, dropped] = [0, 0];

  return {
    add(event: WorkEvent): void {
      const agent = "agent" in event ? event.agent : "";
      // The server keeps each message's state by its turn, and only as many are queued as it allows.
      if ((size > most && event.type !== "turn") || (isPiece(event) && broken.has(agent))) {
        if (isPiece(event)) broken.add(agent);
        if (size > most) dropped++;
        return;
      }
      if (endsStreams(event)) broken.delete(agent);
      const last = latest.get(agent);
      if (last && isPiece(last) && isPiece(event) && last.type === event.type) {
        last.text += event.text;
        size += event.text.length;
      } else if (last?.type === "round" && event.type === "round") Object.assign(last, event);
      else {
        // A copy, since the work goes on changing what it has reported.
        const json = JSON.stringify(event);
        const copy: WorkEvent = JSON.parse(json);
        events.push(copy);
        latest.set(agent, copy);
        size += json.length;
      }
    },
    take(): WorkEvent[] {
      const taken = events;
      const text = `${dropped} events were left out, since they came faster than the server took them. The records have every call`;
      if (dropped > 0) taken.push({ type: "notice", text });
      [events, size, dropped] = [[], 0, 0];
      latest.clear();
      return taken;
    },
  };
}

/** After one of these, no more comes of the reply that its agent was streaming. */
export const endsStreams = ({ type }: WorkEvent): boolean =>
  ["assistant", "retry", "ended", "agent_ended"].includes(type);
