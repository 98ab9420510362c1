/** A run's records, as `nucleus audit` shows them. */
import type { Context } from "hono";
import { readFilter } from "../../review/log/filter.ts";
import { fingerprintOf } from "../../review/verify/keys.ts";
import { SetupError } from "../../runtime/errors.ts";
import { may } from "../../runtime/hosting/access.ts";
import { Refusal } from "../../runtime/hosting/refusal.ts";
import type { Caller } from "../../runtime/hosting/shapes.ts";
import { dispositionOf } from "../attachment.ts";
import type { Subject } from "../chores/audit.ts";
import { type Api, type Env, route } from "../route.ts";
import { spooled } from "../spool.ts";
import { holdStream } from "../streams.ts";
import { addLedgerRoutes } from "./audit-ledger.ts";
import {
  type AuditedRun,
  auditedRunSchema,
  type LogQuery,
  logPageSchema,
  logQuerySchema,
  reportSchema,
  verdictSchema,
} from "./audit-shapes.ts";

const tag = "audit";
const asJson = { "Content-Type": "application/json" };

interface About {
  caller: Caller;
  params: { run: string; records: string };
  context: Context<Env>;
}

function filterOf({ process, service, op, decision, type, target, since, until }: LogQuery) {
  const lists = Object.entries({ process, service, op, decision, type }).map(([name, text]) => [
    name,
    text?.split(","),
  ]);
  try {
    return readFilter({ ...Object.fromEntries(lists), target, since, until }, Date.now());
  } catch (error) {
    throw error instanceof SetupError ? new Refusal("invalid", error.message.replace(/^--/, "")) : error;
  }
}

export function addAuditRoutes(api: Api): void {
  const { chore, hosting } = api;
  const { root, settings, runs, ledger } = hosting;
  const pin = fingerprintOf(ledger.publicKey);

  function audited(caller: Caller, run: string): AuditedRun {
    const { id, project, kind, attempts } = runs.get(caller, run);
    const records = attempts.flatMap(({ by, records }, index) =>
      records.map(({ id, open }) => ({ id, attempt: index + 1, by, sealed: !open })),
    );
    return { run: id, project, kind, records };
  }

  /** Open records are a view of live work, so they are for those who may work in the project. */
  function answer(
    { caller, params, context }: About,
    work: (subject: Subject, signal: AbortSignal, token: string) => Promise<void>,
    { headers = asJson as Record<string, string>, onlySealed = !may(caller, "work") } = {},
  ): Promise<Response> {
    const { run, project, records } = audited(caller, params.run);
    const found = records.find(({ id }) => id === params.records);
    if (!found) throw new Refusal("not_found", `the run ${run} has no records "${params.records}".`);
    if (onlySealed && !found.sealed)
      throw new Refusal(
        "conflict",
        "these records are not sealed yet. Ask again once their attempt has ended.",
      );
    const listedSeal = found.sealed ? ledger.sealOf(run, found.id) : undefined;
    const [subject, signal] = [
      { root, settings, project, records: found.id, pin, listedSeal },
      holdStream(context),
    ];
    return spooled(root, headers, (file) => work({ ...subject, file }, signal, caller.id));
  }

  route(
    api,
    "GET /audit/{run}",
    { tag, summary: "A run's records, and whether each is sealed", needs: "see", gives: auditedRunSchema },
    ({ caller, params }) => audited(caller, params.run),
  );
  route(
    api,
    "GET /audit/{run}/{records}/verify",
    { tag, summary: "Check the seal, the chains and every decision", needs: "see", gives: verdictSchema },
    (request) => answer(request, (subject, ...turn) => chore("verifyRecords", subject, ...turn)),
  );
  route(
    api,
    "GET /audit/{run}/{records}/log",
    {
      tag,
      summary: "The merged timeline, masked",
      needs: "see",
      query: logQuerySchema,
      gives: logPageSchema,
    },
    (request) => {
      const wanted = {
        filter: filterOf(request.query),
        after: request.query.after,
        limit: request.query.limit,
      };
      return answer(request, (subject, ...turn) => chore("logOfRecords", { ...subject, ...wanted }, ...turn));
    },
  );
  route(
    api,
    "GET /audit/{run}/{records}/report",
    { tag, summary: "Processes, grants, budgets and events, masked", needs: "see", gives: reportSchema },
    (request) => answer(request, (subject, ...turn) => chore("reportOnRecords", subject, ...turn)),
  );
  route(
    api,
    "GET /audit/{run}/{records}/download",
    {
      tag,
      summary: "Sealed records as they are, for `nucleus audit`",
      needs: "review",
      gives: "application/gzip",
    },
    (request) => {
      const name = dispositionOf(`records-${request.params.records}.tar.gz`);
      const headers = { "Content-Type": "application/gzip", "Content-Disposition": name };
      return answer(request, (subject, ...turn) => chore("packRecords", subject, ...turn), {
        headers,
        onlySealed: true,
      });
    },
  );
  addLedgerRoutes(api);
}
