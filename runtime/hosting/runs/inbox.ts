/** Calls that wait for a person. Each is decided once, by its digest, and silence rejects it. */
import { randomBytes } from "node:crypto";
import { clipped, inert } from "../../text.ts";
import type { Base } from "../base.ts";
import type { Projects } from "../projects/index.ts";
import { Refusal } from "../refusal.ts";
import type { Caller } from "../shapes.ts";
import type { Events } from "./events.ts";
import type { Decision, ExactCall, InboxFilter, InboxItem } from "./shapes.ts";
import { inReach, pageOf, reachOf, type Sql } from "./sql.ts";
import type { Store } from "./store.ts";

type Row = Pick<InboxItem, "id" | "run" | "project" | "state" | "asked" | "expires"> & {
  seq: number;
  person: string;
  decider: string | null;
  summary: string;
  call: string;
};

type Tell = (verdict: { approved: boolean; by: string; reason?: string }) => void;

const pageCharacters = 4 << 20;

export type Inbox = ReturnType<typeof openInbox>;

export function openInbox({ config, log }: Base, sql: Sql, store: Store, events: Events, projects: Projects) {
  /** Only here is a call unmasked. It is shown so only to those who may decide it, and only while they can. */
  const waiting = new Map<string, { call: ExactCall; tell: Tell; timer: NodeJS.Timeout }>();

  const mayDecide = (caller: Caller, project: string) =>
    caller.role === "operator" || projects.get(caller, project).approvers.includes(caller.person);

  function itemOf(caller: Caller, row: Row): InboxItem {
    const { id, project, run, state, asked, expires } = row;
    const exact = waiting.has(id) && mayDecide(caller, project) ? waiting.get(id)?.call : undefined;
    return {
      ...{ id, project, run, state, asked, expires, startedBy: row.person },
      call: exact ?? JSON.parse(row.call),
      decidedBy: row.decider ?? undefined,
      mayDecide: exact !== undefined,
    };
  }

  function rowOf(caller: Caller, id: string): Row {
    const row = sql<Row>(`SELECT * FROM approvals WHERE id = :id AND ${inReach}`).get({
      id,
      reach: reachOf(caller),
    });
    if (!row) throw new Refusal("not_found", `you have no approval "${id}".`);
    return row;
  }

  /** Only inside a commit. */
  function close(id: string, state: InboxItem["state"], by?: string): void {
    const row = sql<Pick<Row, "run" | "summary">>(
      "UPDATE approvals SET state = ?, decider = ? WHERE id = ? AND state = 'waiting' RETURNING run, summary",
    ).get(state, by ?? null, id);
    if (row) events.add(row.run, [{ type: "approval", approval: id, state, by, summary: row.summary }]);
  }

  function release(id: string): Tell | undefined {
    const { tell, timer } = waiting.get(id) ?? {};
    clearTimeout(timer);
    waiting.delete(id);
    return tell;
  }

  function expire(id: string): void {
    const reason = `nobody decided within ${config.approvalSeconds} seconds`;
    release(id)?.({ approved: false, by: "the inbox", reason });
    try {
      events.commit(() => close(id, "expired"));
    } catch (error) {
      log.error({ err: error, approval: id }, "an approval's expiry was not stored");
    }
  }

  function withdraw(id: string): void {
    release(id);
    close(id, "withdrawn");
  }

  return {
    /** Gives its id. */
    ask(
      about: Pick<Row, "run" | "project" | "person">,
      { call, masked }: Record<"call" | "masked", ExactCall>,
      tell: Tell,
    ): string {
      const [id, ms] = [randomBytes(8).toString("hex"), config.approvalSeconds * 1000];
      const summary = inert(clipped(`${masked.process}: ${masked.service} ${masked.op}`, 200));
      const json = JSON.stringify(masked);
      const [asked, expires] = [0, ms].map((later) => new Date(Date.now() + later).toISOString());
      events.commit(() => {
        sql(
          `INSERT INTO approvals (id, run, project, person, state, asked, expires, summary, call)
           VALUES (:id, :run, :project, :person, 'waiting', :asked, :expires, :summary, :call)`,
        ).run({ ...about, id, asked, expires, summary, call: json });
        store.grow(about.run, Buffer.byteLength(json));
        events.add(about.run, [{ type: "approval", approval: id, state: "waiting", summary }]);
      });
      waiting.set(id, { call, tell, timer: setTimeout(expire, ms, id) });
      return id;
    },
    withdraw: (id: string): void => events.commit(() => withdraw(id)),
    /** Only inside a commit. */
    withdrawAll(run: string): void {
      const rows = sql<{ id: string }>("SELECT id FROM approvals WHERE run = ? AND state = 'waiting'").all(
        run,
      );
      for (const { id } of rows) withdraw(id);
    },
    count: (): number => waiting.size,

    get: (caller: Caller, id: string): InboxItem => itemOf(caller, rowOf(caller, id)),
    /** Newest first. */
    list(caller: Caller, { before, limit, ...wanted }: InboxFilter) {
      const columns = (["state", "project", "run"] as const).filter((column) => wanted[column] !== undefined);
      const conditions = [inReach, "seq < :below", ...columns.map((column) => `${column} = :${column}`)];
      const below = before === undefined ? Number.MAX_SAFE_INTEGER : rowOf(caller, before).seq;
      const rows = sql<Row>(
        `SELECT * FROM approvals WHERE ${conditions.join(" AND ")} ORDER BY seq DESC`,
      ).iterate({ ...wanted, below, reach: reachOf(caller) });
      const { page, more } = pageOf(
        rows,
        ({ call }) => Math.max(call.length, Math.ceil(pageCharacters / limit)),
        pageCharacters,
      );
      return { approvals: page.map((row) => itemOf(caller, row)), more };
    },
    decide(caller: Caller, id: string, { approved, digest, reason }: Decision): InboxItem {
      const { project, state, call } = itemOf(caller, rowOf(caller, id));
      if (!mayDecide(caller, project))
        throw new Refusal("forbidden", `only an approver of ${project}, or an operator, decides its calls.`);
      if (!waiting.has(id))
        throw new Refusal(
          "conflict",
          `this call no longer waits${state === "waiting" ? "" : `: it is ${state}`}.`,
        );
      if (digest !== call.digest)
        throw new Refusal("conflict", "that is not the digest of this call. Read the call again.");
      events.commit(() => close(id, approved ? "approved" : "rejected", caller.person));
      release(id)?.({ approved, by: caller.person, reason });
      return itemOf(caller, rowOf(caller, id));
    },
  };
}
