/** Keeps a command's masks true while it runs, and clears what it created where no mask could be. */
import { randomUUID } from "node:crypto";
import { chmodSync, type FSWatcher, mkdirSync, renameSync, type Stats, symlinkSync, watch } from "node:fs";
import { basename, dirname, join } from "node:path";
import { errnoOf, messageOf } from "../../../sdk/errors.ts";
import { contains } from "../../../sdk/targets/path.ts";
import type { Guard } from "./layout.ts";
import { type Reached, walk } from "./walk.ts";

interface GuardHooks {
  /** Where things are moved to. */
  asideFolder: string;
  /** The same text for as long as nothing of the command runs. */
  sleep(): string | undefined;
  onMoved(path: string, to: string): void;
  /** Something that should be hidden is not, and could not be moved. */
  onBreach(path: string, why: string): void;
}

/** A backstop for folders that did not exist to be watched. */
const pollMs = 250;
const maxMoves = 100;
/** A task that has just run shows as asleep for an instant before its switch is counted. */
const settleMs = 5;

const isSame = (a: Stats, b: Stats) => a.dev === b.dev && a.ino === b.ino && a.birthtimeMs === b.birthtimeMs;

/** A command may have closed a folder of the user's, to keep what it made there. */
function reopen(entry: string, { mode, uid }: Stats): void {
  if (uid === process.geteuid?.() && (mode & 0o700) !== 0o700) chmodSync(entry, mode | 0o700);
}

export function keepGuard(guards: Guard[], { asideFolder, sleep, onMoved, onBreach }: GuardHooks) {
  let moves = 0;

  function moveAside({ path, entry }: Reached): void {
    let to = join(asideFolder, `${++moves}-${basename(path).slice(0, 50)}`);
    try {
      mkdirSync(asideFolder, { recursive: true, mode: 0o700 });
      renameSync(entry, to);
    } catch (error) {
      if (errnoOf(error) === "ENOENT") return;
      // As on another file system. Copying would follow whatever the command swaps in meanwhile.
      const name = `.nucleus-aside-${randomUUID()}`;
      renameSync(entry, join(dirname(entry), name));
      to = join(dirname(path), name);
    }
    onMoved(path, to);
  }

  const hasAppeared = ({ found }: Guard, { complete, stats }: Reached) =>
    (complete || stats.isSymbolicLink()) && !isSame(stats, found.stats);

  function clear(guard: Guard, atEnd: boolean): void {
    const { path, found, around } = guard;
    const move = (reached: Reached) =>
      hasAppeared(guard, reached) && contains(around.path, dirname(reached.path)) && moveAside(reached);
    try {
      walk(path, move);
    } catch (error) {
      if (!atEnd) throw error;
      let depth = 0;
      walk(path, move, (entry, stats) => ++depth >= around.path.split("/").length && reopen(entry, stats));
    }
    // A link cannot be masked, so one that was removed is put back.
    const { link } = found;
    if (!atEnd || link === undefined || found.path !== path) return;
    walk(dirname(path), ({ complete, stats, entry }) => {
      const gone = complete && stats.isDirectory() && !walk(path, (reached) => reached.complete);
      if (gone) symlinkSync(link, join(entry, basename(path)));
    });
  }

  function check(guard: Guard, atEnd: boolean): void {
    const { path, covered, found, around, onlyAtEnd } = guard;
    if (!covered && around.access === "write") {
      if (atEnd || (!onlyAtEnd && moves < maxMoves)) clear(guard, atEnd);
      else if (!onlyAtEnd) onBreach(path, "it kept being created");
    } else if (!atEnd) {
      const changed = walk(path, (reached) =>
        covered ? !isSame(reached.stats, found.stats) : hasAppeared(guard, reached),
      );
      if (changed) onBreach(path, "it changed on the host");
    }
  }

  const unmasked = guards.filter(({ covered, around }) => !covered && around.access === "write");
  const ofHost = new Set<Guard>();
  let last: { asleep?: string; absent: Guard[] } = { absent: [] };

  function isThere(guard: Guard): boolean {
    try {
      return walk(guard.path, (reached) => hasAppeared(guard, reached));
    } catch {
      return true;
    }
  }

  /** What appeared while the whole command slept is a person's. It stays, and the command goes. */
  function spareTheHosts(): void {
    const appeared = last.asleep === undefined ? [] : last.absent.filter(isThere);
    if (appeared.length === 0) return;
    const { asleep } = last;
    last = { absent: [] };
    if (sleep() !== asleep) return;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, settleMs);
    if (sleep() !== asleep) return;
    for (const guard of appeared) {
      ofHost.add(guard);
      onBreach(guard.path, "it was created on the host");
    }
  }

  function look(): void {
    checkAll();
    const asleep = unmasked.length > 0 ? sleep() : undefined;
    last = { asleep, absent: asleep === undefined ? [] : unmasked.filter((guard) => !isThere(guard)) };
  }

  function checkAll(atEnd = false): void {
    if (!atEnd) spareTheHosts();
    for (const guard of guards.filter((each) => !ofHost.has(each))) {
      try {
        check(guard, atEnd);
      } catch (error) {
        onBreach(guard.path, messageOf(error));
      }
    }
  }

  /** For each folder on the way to a guard, the names in it that matter. */
  const watched = new Map<string, Set<string>>();
  for (const { path, around, found, covered, onlyAtEnd } of guards) {
    if (onlyAtEnd && !covered) continue;
    for (let inner = path; inner !== around.path; inner = dirname(inner)) {
      const folder = dirname(inner);
      const exists = contains(folder, found.path) && (folder !== found.path || found.stats.isDirectory());
      if (exists) watched.set(folder, (watched.get(folder) ?? new Set<string>()).add(basename(inner)));
    }
  }

  const watchers: FSWatcher[] = [];
  const poll = watched.size + unmasked.length > 0 ? setInterval(look, pollMs) : undefined;
  function stopWatching(): void {
    clearInterval(poll);
    for (const watcher of watchers) watcher.close();
  }

  try {
    for (const [folder, names] of watched) {
      const watcher = watch(
        folder,
        (event, name) => event === "rename" && names.has(name ?? "") && checkAll(),
      );
      watchers.push(watcher.on("error", (error) => onBreach(folder, error.message)));
    }
  } catch (error) {
    stopWatching();
    throw new Error(`its masks cannot be watched (${errnoOf(error)}). Raise the fs.inotify limits`);
  }

  return {
    check: () => checkAll(),
    /** Call it once nothing of the command is left. */
    finish(): void {
      stopWatching();
      checkAll(true);
    },
  };
}
