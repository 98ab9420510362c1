/**
 * What a process that is killed cannot tidy for itself. Each owner keeps notes in `pending/ID/` in the state folder, and
 * holds a lock on that name. Notes with no lock are a dead owner's, and the next run acts on them. Tidying is never
 * a reason for a run to fail, as it would be on a full or read-only disk.
 */

import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { basename, join } from "node:path";
import * as z from "zod";
import { sha256 } from "../kernel/audit/payload.ts";
import type { Launcher } from "../kernel/channel.ts";
import type { GuestSpec } from "../kernel/sandbox/launcher.ts";
import { ifPossible } from "../sdk/errors.ts";
import { files, noteFolder } from "../services/files/interface.ts";
import type { Composition } from "./config/load.ts";
import { makePrivateFolder } from "./disk.ts";
import { removeFolder } from "./folders.ts";
import { lock } from "./lock.ts";
import { realPath } from "./places.ts";
import { takeBack } from "./take-back.ts";

const scratchSchema = z.object({
  v: z.literal(1),
  scratch: z.string().refine((path) => basename(path).startsWith("nucleus-")),
});
const rootSchema = z.object({ v: z.literal(1), root: z.string(), hide: z.array(z.string()) });
/** Its room is taken beforehand, so that a full disk cannot refuse a note. */
const emptyNote = "\n".repeat(4096);

const pendingIn = (stateFolder: string) => join(stateFolder, "pending");

/**
 * How each ID begins. A lock is seen only on its own host and in its own network namespace, so any other folder in
 * `pending/` may be a live owner's, or the user's.
 */
const ownPrefix = () =>
  `${sha256(`${hostname()} ${ifPossible(() => readlinkSync("/proc/self/ns/net"))}`).slice(0, 12)}-`;

const readJson = (file: string): unknown => ifPossible(() => JSON.parse(readFileSync(file, "utf8")));

function writeJson(folder: string, name: string, value: object): void {
  makePrivateFolder(folder);
  writeFileSync(join(folder, `${name}.json`), JSON.stringify({ v: 1, ...value }), { mode: 0o600 });
}

/** The service writes `NAME.note`, and never sees `NAME.json`, which bounds what the note can ask for. */
function takeBackCall(folder: string, name: string): void {
  const bounds = rootSchema.safeParse(readJson(join(folder, `${name}.json`))).data;
  if (bounds) ifPossible(() => takeBack(readFileSync(join(folder, `${name}.note`), "utf8"), bounds));
}

async function settle(folder: string): Promise<void> {
  if (!existsSync(folder)) return;
  for (const file of readdirSync(folder).filter((name) => name.endsWith(".json"))) {
    takeBackCall(folder, basename(file, ".json"));
    const { data } = scratchSchema.safeParse(readJson(join(folder, file)));
    if (data) await removeFolder(data.scratch);
  }
  rmSync(folder, { recursive: true, force: true });
}

/** Rejects while another process holds it. Disposing of it acts on its notes. */
async function claim(stateFolder: string, id = ownPrefix() + randomUUID()) {
  const folder = join(pendingIn(stateFolder), id);
  const release = await lock(`pending ${id}`, "its owner is alive");
  return {
    folder,
    [Symbol.asyncDispose]: () =>
      settle(folder)
        .catch(() => {})
        .finally(release),
  };
}

export async function tidyAfterTheDead(stateFolder: string): Promise<void> {
  const prefix = ownPrefix();
  for (const id of ifPossible(() => readdirSync(pendingIn(stateFolder))) ?? []) {
    if (!id.startsWith(prefix)) continue;
    await using _ = await claim(stateFolder, id).catch(() => undefined);
  }
}

/** Removes `scratch` when it is disposed of, or else at the next run. Its name must begin with `nucleus-`. */
export async function ownScratch(stateFolder: string, scratch: string): Promise<AsyncDisposable> {
  const own = await claim(stateFolder);
  ifPossible(() => writeJson(own.folder, "scratch", { scratch }));
  return own;
}

/** Gives each files service that can write a note, and takes back the call that it was killed in. */
export async function withNotes(
  composition: Composition,
  create: (composition: Composition) => Promise<Launcher>,
): Promise<Launcher> {
  const { guests, stateFolder } = composition;
  const services = new Map(guests.service);
  const launcher = await create({ ...composition, guests: { ...guests, service: services } });
  const own = await claim(stateFolder);

  function giveNote(name: string): void {
    const guest = guests.service.get(name);
    const root = guest?.mounts.find(({ source }) => source === guest.root);
    if (guest?.builtin !== files || !root?.write) return;
    services.set(name, guest);
    takeBackCall(own.folder, name);
    const [source, at] = [join(own.folder, `${name}.note`), `/mnt/${noteFolder}`];
    writeJson(own.folder, name, { root: root.source, hide: root.hide ?? [] });
    writeFileSync(source, emptyNote, { mode: 0o600 });
    const more: Pick<GuestSpec, "mounts" | "folders"> = {
      mounts: [...guest.mounts, { source: realPath(source), at, write: true }],
      folders: { ...guest.folders, [noteFolder]: at },
    };
    services.set(name, { ...guest, ...more });
  }

  return {
    ...launcher,
    launch(launch) {
      if (launch.role === "service") ifPossible(() => giveNote(launch.name));
      return launcher.launch(launch);
    },
    close: () => launcher.close().finally(own[Symbol.asyncDispose]),
  };
}
