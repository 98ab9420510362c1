import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startAttended } from "../runtime/attended.ts";
import { temporaryFolder } from "./support/project.ts";

test("the front's calls fail with the cause once a record cannot be written, and do not wait for ever", async () => {
  const folder = temporaryFolder();
  const config = {
    version: 1,
    out: join(folder, "out"),
    services: { fs: { use: "files", root: temporaryFolder() } },
    programs: { front: { use: "conversation", project: "/", roots: {} } },
    start: [{ program: "front", grants: { fs: { service: "fs", ops: ["stat"] } } }],
  };
  const { context, close } = await startAttended({ config }, join(folder, "state"), {});
  mkdirSync(join(config.out, "_services/fs/transcript.jsonl"), { recursive: true });
  const stat = () => context.handle("fs").call("stat", ".");
  const cause = { code: "unavailable", message: expect.stringContaining("_services/fs/transcript.jsonl") };
  await expect(stat()).rejects.toMatchObject(cause);
  await expect(stat()).rejects.toMatchObject(cause);
  await close();
});
