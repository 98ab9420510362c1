import type { Context } from "hono";
import * as z from "zod";
import { pack } from "../../runtime/hosting/projects/archives/pack.ts";
import {
  listFolder,
  readFile,
  removeEntry,
  type Upload,
  writeFile,
} from "../../runtime/hosting/projects/files.ts";
import type { Visit } from "../../runtime/hosting/projects/index.ts";
import type { Intake } from "../../runtime/hosting/projects/intake.ts";
import { asRefusal } from "../../runtime/hosting/projects/pinned.ts";
import { diffSchema, listingSchema, unpackedSchema } from "../../runtime/hosting/projects/shapes.ts";
import type { Caller } from "../../runtime/hosting/shapes.ts";
import { attachment } from "../attachment.ts";
import { type Api, type Env, route } from "../route.ts";

const common = { tag: "files", needs: "work" } as const;
const bytes = "application/octet-stream";
const path = z.string().describe("Relative to the project.");
const query = z.object({ path });

type Asking = { caller: Caller; params: { project: string } };

export function addFileRoutes(api: Api, intake: Intake): void {
  const { projects, config } = api.hosting;

  async function visiting<Value>({ caller, params }: Asking, work: (visit: Visit) => Promise<Value>) {
    using visit = projects.visit(caller, params.project);
    return await work(visit).catch(asRefusal);
  }

  const uploadOf = ({ env: { incoming } }: Context<Env>): Upload => ({
    ...{ body: incoming, most: config.limits.uploadBytes },
    declared: Number(incoming.headers["content-length"] ?? 0),
  });

  route(
    api,
    "GET /projects/{project}/files",
    {
      ...common,
      summary: "List a folder",
      query: z.object({ path: path.default("") }),
      gives: listingSchema,
    },
    (request) => visiting(request, ({ places }) => listFolder(places.files, request.query.path)),
  );
  route(
    api,
    "GET /projects/{project}/file",
    { ...common, summary: "Download a file", query, gives: bytes },
    (request) =>
      visiting(request, async (visit) => {
        const { name, content } = await readFile(visit, request.query.path);
        return attachment(request.context, name, bytes, content);
      }),
  );
  route(
    api,
    "PUT /projects/{project}/file",
    { ...common, summary: "Upload a file, and make its folders", query, upload: bytes },
    (request) =>
      visiting(request, (visit) => writeFile(visit, request.query.path, uploadOf(request.context))),
  );
  route(
    api,
    "DELETE /projects/{project}/file",
    { ...common, summary: "Delete a file, or a folder with all in it", query },
    (request) => visiting(request, (visit) => removeEntry(visit, request.query.path)),
  );
  route(
    api,
    "POST /projects/{project}/archive",
    {
      ...common,
      summary: "Unpack a zip, tar or tar.gz into the project",
      upload: bytes,
      gives: unpackedSchema,
    },
    (request) => visiting(request, (visit) => intake.unpack(visit, uploadOf(request.context))),
  );
  route(
    api,
    "GET /projects/{project}/archive",
    { ...common, summary: "Download all its files as a tar.gz", gives: "application/gzip" },
    (request) =>
      visiting(request, async (visit) => {
        const content = await pack(visit, projects.get(request.caller, visit.name));
        return attachment(request.context, `${visit.name}.tar.gz`, "application/gzip", content);
      }),
  );
  route(
    api,
    "GET /projects/{project}/diff",
    { ...common, summary: "What has changed since the checkpoint", gives: diffSchema },
    (request) =>
      visiting(request, ({ name, places, signal }) => {
        const { created } = projects.get(request.caller, name);
        return api.chore(
          "diff",
          { places, created },
          AbortSignal.any([signal, request.context.req.raw.signal]),
          request.caller.id,
        );
      }),
  );
  route(
    api,
    "POST /projects/{project}/checkpoint",
    { ...common, summary: "Make the files as they are now what later diffs start from" },
    (request) => visiting(request, intake.checkpoint),
  );
}
