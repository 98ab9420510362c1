/** The jobs and shells that exist, and whose they are. */
import { NucleusError } from "../../sdk/errors.ts";
import { nameSchema } from "../../sdk/grants.ts";
import type { CallContext } from "../../sdk/index.ts";
import { shellLimits } from "./interface.ts";

export interface Task {
  kind: "job" | "shell";
  describe(): object;
  stop(): void;
  /** Settles, and never rejects, when it has ended. */
  ended: Promise<unknown>;
}

interface Entry<Kept> {
  task: Kept;
  /** Of the call that is the task. Its `caller` is the owner, and the kernel changes it on a detach. */
  context: CallContext;
  running: boolean;
}

interface Tree<Kept> {
  running: number;
  entries: Entry<Kept>[];
  /** Its jobs, in the order that they ended. */
  ended: Entry<Kept>[];
}

/** A service's own tree is named by two segments. */
const treeOf = (process: string) => /^(_services\/)?[^/]+/.exec(process)?.[0] ?? process;

/** To the root that has adopted it, a worker's job `build` is `worker/build`, which no other job can be named. */
const nameOf = ({ context }: { context: CallContext }) =>
  `${context.origin}/${context.target}`.slice(context.caller.length + 1);

export function createRegistry<Kept extends Task>() {
  const trees = new Map<string, Tree<Kept>>();

  function treeFor(caller: string) {
    const tree = trees.get(treeOf(caller)) ?? { running: 0, entries: [], ended: [] };
    trees.set(treeOf(caller), tree);
    return tree;
  }

  const ownedBy = (caller: string) =>
    treeFor(caller).entries.filter(({ context }) => context.caller === caller);
  const named = ({ caller, target }: CallContext) =>
    ownedBy(caller).find((entry) => nameOf(entry) === target);

  /** Counts a command against its tree, so that one tree cannot use up the service's sandboxes. */
  async function counted<Result>({ caller }: CallContext, run: () => Promise<Result>): Promise<Result> {
    const tree = treeFor(caller);
    if (tree.running >= shellLimits.running) {
      throw new NucleusError("limit", `a process tree runs at most ${shellLimits.running} commands at once`);
    }
    tree.running++;
    try {
      return await run();
    } finally {
      tree.running--;
    }
  }

  return {
    counted,
    list: (caller: string) => ownedBy(caller).map((entry) => ({ name: nameOf(entry), task: entry.task })),
    find(context: CallContext): Kept {
      const entry = named(context);
      if (!entry)
        throw new NucleusError("not_found", `${context.caller} has no job or shell named ${context.target}`);
      return entry.task;
    },
    /** Keeps a new task under the call's target, and settles when it has ended. */
    keep: <Made extends Kept>(context: CallContext, make: () => Made): Promise<Made> =>
      counted(context, async () => {
        const { caller, origin, target } = context;
        if (!nameSchema.safeParse(target).success) {
          throw new NucleusError("invalid", 'name it with up to 64 letters, digits, "_" and "-"');
        }
        const tree = treeFor(caller);
        // By who started it, since one that was detached would share its new name with this one.
        const earlier = tree.entries.find(
          ({ context: other }) => other.origin === origin && other.target === target,
        );
        if (earlier?.running) throw new NucleusError("exists", `${origin} already has ${target} running`);

        const task = make();
        const entry = { task, context, running: true };
        tree.entries = [...tree.entries.filter((other) => other !== earlier), entry];
        await task.ended;
        entry.running = false;
        tree.ended = [
          ...tree.ended.filter((other) => other !== earlier),
          ...(task.kind === "job" ? [entry] : []),
        ].slice(-shellLimits.remembered);
        tree.entries = tree.entries.filter((other) => other.running || tree.ended.includes(other));
        return task;
      }),
  };
}
