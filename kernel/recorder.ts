/** The rule that nothing happens before it is on record: messages and actions wait here for the write. */
import type { KernelMessage } from "../sdk/protocol.ts";
import type { AuditRecord, Entry } from "./audit/records.ts";
import type { Transcripts } from "./audit/transcripts.ts";
import type { Peer } from "./peer.ts";

export function createRecorder(transcripts: Transcripts, onRecord?: (record: AuditRecord) => void) {
  let actions: (() => void)[] = [];
  const news: (() => void)[] = [];
  const addressed = new Set<Peer>();

  return {
    append(entry: Entry, now: number): void {
      const record = transcripts.append(entry, now);
      if (onRecord) news.push(() => onRecord(record()));
    },
    send(peer: Peer, message: KernelMessage | string): void {
      if (peer.process.ended) return;
      peer.outbox.push(typeof message === "string" ? message : JSON.stringify(message));
      addressed.add(peer);
    },
    /** For what only shows the run to someone: it keeps its place among the records, and delays no message. */
    afterSending: (tell: () => void): void => void news.push(tell),
    afterRecording(action: () => void): void {
      actions.push(action);
    },
    /** Throws, having released nothing more, if a record cannot be written. Gives the peers that were sent to. */
    commit(): Peer[] {
      transcripts.flush();
      // An action may lead to more records, and the actions after it must not see those unwritten.
      while (actions.length > 0) {
        const due = actions;
        actions = [];
        for (const action of due) action();
        transcripts.flush();
      }
      const peers = [...addressed];
      addressed.clear();
      for (const peer of peers) peer.channel?.send(peer.outbox.splice(0));
      transcripts.hashAhead();
      for (const tell of news.splice(0)) tell();
      return peers;
    },
  };
}
