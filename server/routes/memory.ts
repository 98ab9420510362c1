import * as z from "zod";
import { blockBytes } from "../../runtime/hosting/projects/disk.ts";
import { memorySchema, noteSchema, noteTextSchema } from "../../runtime/hosting/projects/shapes.ts";
import { Refusal } from "../../runtime/hosting/refusal.ts";
import type { Caller } from "../../runtime/hosting/shapes.ts";
import { type Api, route } from "../route.ts";

const common = { tag: "memory", needs: "work" } as const;

function idOf(written: string): number {
  if (!/^\d{1,9}$/.test(written)) throw new Refusal("invalid", "a note's id is a number.");
  return Number(written);
}

export function addMemoryRoutes(api: Api): void {
  const { projects, settings, log } = api.hosting;

  async function write(caller: Caller, project: string, text: string, id?: number) {
    using visit = projects.visit(caller, project);
    const { places, signal, claim } = visit;
    await claim.hold(blockBytes);
    const note = await api.chore(
      "writeNote",
      { places, settings, person: caller.person, text, id },
      signal,
      caller.id,
    );
    await visit.remeasure();
    return note;
  }

  route(
    api,
    "GET /projects/{project}/memory",
    {
      ...{ ...common, summary: "The project's memory", gives: memorySchema },
      query: z.object({ query: z.string().max(1000).optional().describe("Words that each note must have.") }),
    },
    async ({ caller, params, query, context }) => {
      using visit = projects.visit(caller, params.project);
      const signal = AbortSignal.any([visit.signal, context.req.raw.signal]);
      return await api.chore("readNotes", { places: visit.places, settings, ...query }, signal, caller.id);
    },
  );
  route(
    api,
    "POST /projects/{project}/memory",
    {
      ...common,
      summary: "Add a note, which no model may change",
      body: noteTextSchema,
      gives: noteSchema,
      status: 201,
    },
    ({ caller, params, body }) => write(caller, params.project, body.text),
  );
  route(
    api,
    "PATCH /projects/{project}/memory/{id}",
    { ...common, summary: "Reword a note, which is then yours", body: noteTextSchema, gives: noteSchema },
    ({ caller, params, body }) => write(caller, params.project, body.text, idOf(params.id)),
  );
  route(
    api,
    "DELETE /projects/{project}/memory/{id}",
    { ...common, summary: "Forget a note, so that no model puts it back" },
    async ({ caller, params }) => {
      using visit = projects.visit(caller, params.project);
      const id = idOf(params.id);
      await api.chore("forgetNote", { places: visit.places, settings, id }, visit.signal, caller.id);
      log.info({ project: visit.name, person: caller.person, note: id }, "a note was deleted");
    },
  );
}
