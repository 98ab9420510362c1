/** A chat's events as the items that a person reads. */
import { isMain } from "../../../../runtime/chat/names.ts";
import type { RunEvent } from "../../../../runtime/hosting/runs/shapes.ts";

export type EventOf<Type> = RunEvent & { type: Type };
export type Call = EventOf<"tool_call"> & { result?: EventOf<"tool_result">; abandoned?: boolean };
type Reply = { type: "reply"; pieces: string[] };
type Sent = EventOf<"message"> & { dropped?: boolean };
export type Item = Sent | EventOf<"turn"> | Call | Reply | { type: "note"; text: string };

const endings: Record<string, string> = {
  interrupted: "The conversation was interrupted here.",
  cancelled: "The conversation was cancelled.",
  failed: "The conversation failed here.",
};

export function createConversation() {
  const items: Item[] = [];
  /** Stored, and not yet begun. */
  const queued: Sent[] = [];
  const calls = new Map<string, Call>();
  let reply: Reply | undefined;
  /** Its turn has begun, and goes on in a later attempt if this one is interrupted. */
  let current: Sent | undefined;

  const note = (text: string) => void items.push({ type: "note", text });

  function takeUpTo(message: number): void {
    while (queued[0] && queued[0].message <= message) items.push(...queued.splice(0, 1));
  }

  /** As the server does, when a run is cancelled or another person takes it over. */
  function dropAllBut(person: string | undefined): void {
    if (current?.by !== person) current = undefined;
    for (const sent of queued.splice(0))
      if (sent.by === person) queued.push(sent);
      else items.push({ ...sent, dropped: true });
  }

  function write(text: string): void {
    if (!reply) {
      reply = { type: "reply", pieces: [] };
      items.push(reply);
    }
    reply.pieces.push(text);
  }

  function abandon(): void {
    for (const call of calls.values()) call.abandoned = true;
    calls.clear();
    reply = undefined;
  }

  function addOfMain(event: RunEvent): void {
    if (event.type === "text") write(event.text);
    else if (event.type === "retry" && reply) reply.pieces = [];
    else if (event.type === "context" && event.how === "compacted") note("The conversation was compacted.");
    else if (event.type === "user" && !current && queued[0]) {
      current = queued[0];
      takeUpTo(queued[0].message);
    } else if (event.type === "assistant") {
      if (!reply && event.text) write(event.text);
      if (reply && reply.pieces.join("") !== event.text) reply.pieces = [event.text];
      reply = undefined;
    }
  }

  function add(event: RunEvent): void {
    switch (event.type) {
      case "message":
        return void queued.push(event);
      case "tool_call": {
        const call = { ...event };
        calls.set(`${event.agent} ${event.id}`, call);
        return void items.push(call);
      }
      case "tool_result": {
        const call = calls.get(`${event.agent} ${event.id}`);
        if (call) call.result = event;
        return void calls.delete(`${event.agent} ${event.id}`);
      }
      case "turn":
        takeUpTo(event.message);
        items.push(event);
        current = undefined;
        return abandon();
      case "notice":
        return note(event.text);
      case "revoked":
        return note(`${event.by} revoked ${event.name} of ${event.holder}.`);
      case "approval":
        return event.state === "waiting"
          ? undefined
          : note(
              `The call ${event.state === "expired" ? "" : "was "}${event.state}${event.by ? ` by ${event.by}` : ""} (${event.summary}).`,
            );
      case "status": {
        if (event.status === "cancelled") dropAllBut(undefined);
        if (event.status === "running" && event.by) dropAllBut(event.by);
        const ending = endings[event.status];
        if (!ending) return;
        abandon();
        return note(ending);
      }
      default:
        if ("agent" in event && isMain(event.agent)) addOfMain(event);
    }
  }

  return { items, queued, add };
}
