/** `nucleus prove --temporal`: workers search, and this host's own Lean has the last word. */
import { dirname, resolve } from "node:path";
import { bareSurroundings, type Surroundings } from "../../chat/plan.ts";
import { Refused } from "../../errors.ts";
import { lock } from "../../lock.ts";
import { realPath } from "../../places.ts";
import type { ProblemFile } from "../../prove/files.ts";
import { outlineOf } from "../../prove/outline.ts";
import { requireBounds, requirePolicy } from "../../prove/plan.ts";
import { builtinPolicies } from "../../prove/policy.ts";
import { openProver, searchId } from "../../prove/prover.ts";
import { openStore } from "../../prove/store.ts";
import { countsOf } from "../../prove/tree.ts";
import type { ProofResult, ProveOptions, SearchEvent } from "../../prove/types.ts";
import { follow, leftRunning, type Returned } from "../follow.ts";
import type { ProveTerms } from "../format.ts";
import { requireUnseen } from "../host.ts";
import { modelNameOf } from "../needs.ts";
import { createJob, findOpenJob, requireFewTasks, type Submitted } from "../submit.ts";
import type { Cluster } from "../transport.ts";
import { paced } from "./paced.ts";
import { type SearchInput, type SearchOutput, searchOutputSchema } from "./shapes.ts";
import { savedSearch } from "./work.ts";

const usualWorkers = 4;
const leastSecondsToVerify = 600;

export interface ProveCaller {
  /** The file or folder that was named. An open job is known by it, whatever it holds by now. */
  path: string;
  theorem?: string;
  /** Ends the job. */
  stop: AbortSignal;
  /** Ends only this command. */
  leave: AbortSignal;
  /** Of the whole job. */
  onCounts(counts: { running: number; done: number }): void;
  /** Of its only problem, if it has just one. */
  onEvent(event: SearchEvent): void;
  onResult(problem: number, result: ProofResult & { worker?: string }): void;
}

async function policyFor(policy: string | undefined, stateFolder: string): Promise<ProveTerms["policy"]> {
  if (policy === undefined || builtinPolicies.has(policy)) return policy;
  requirePolicy(policy);
  const [module, { bundleUserModule }] = [realPath(resolve(policy)), await import("../../modules.ts")];
  return { code: (await bundleUserModule(module, dirname(module), [stateFolder])).code };
}

/** The budget is shared out evenly, since no kernel sees all the searches. */
async function planTerms({ settings, stateFolder }: Surroundings, options: ProveOptions) {
  const { noModel, baseUrl, timeout, tacticTimeout, attempts, workers = usualWorkers, leanProject } = options;
  const { maxGoals } = options;
  requireBounds(workers, maxGoals);
  const tokens = options.maxTokens ?? settings.grants?.tokens;
  const ofModel = { model: modelNameOf(settings, options.model), baseUrl, ask: settings.ask };
  const policy = await policyFor(options.policy, stateFolder);
  return (problems: number): ProveTerms => ({
    kind: "prove",
    needs: {
      tools: [],
      without: [],
      ...(!noModel && { ...ofModel, grants: { tokens: tokens && Math.floor(tokens / problems) } }),
      leanProject: leanProject && realPath(resolve(leanProject)),
    },
    options: { noModel, timeout, tacticTimeout, attempts, ...(maxGoals && { maxGoals }) },
    workers,
    policy,
  });
}

const isOfThese = (job: Submitted, ids: string[]): boolean =>
  job.total === ids.length && ids.every((id, task) => job.entry(task).key === id);

/** Gives the folder of the job's records, and why it ended early. Throws `Refused` if a worker has refused it. */
export async function proveOn(
  cluster: Cluster,
  problems: ProblemFile[],
  options: ProveOptions,
  caller: ProveCaller,
) {
  const { theorem, stop, leave } = caller;
  const { onWarning: say = () => {} } = options;
  const around = bareSurroundings(options);
  const { stateFolder, settings } = around;
  requireUnseen(cluster.shared, settings, "Name another folder with --shared.");
  requireFewTasks(problems.length, "problem");
  const termsFor = await planTerms(around, options);
  const ids = problems.map(({ text }) => searchId({ text, theorem }));
  const desk = { stateFolder, about: JSON.stringify({ prove: resolve(caller.path), theorem }) };

  await using held = new AsyncDisposableStack();
  held.defer(
    await lock(stateFolder + desk.about, "another run is searching for these proofs. End that one first."),
  );
  let earlier = await findOpenJob(desk, termsFor);
  const store = held.use(openStore(stateFolder));
  const timeout = Math.max(options.timeout ?? 0, leastSecondsToVerify);
  const { stateDir, leanProject, onWarning } = options;
  const own = { stateDir, leanProject, onWarning, timeout, noModel: true, resume: true, workers: 1 };
  const verifier = held.use(await openProver(own, [], settings));

  const noticed = new Set<string>();
  async function judge({ text }: ProblemFile, returned: Returned<SearchOutput>): Promise<ProofResult> {
    const unsolved = { solved: false, proof: null, seconds: 0, tokens: 0, tree: [], stop: "failed" as const };
    if ("fault" in returned) return { ...unsolved, reason: returned.fault };
    const { snapshot, notices, ...said } = returned.output;
    for (const notice of notices.filter((one) => !noticed.has(one))) say(`${returned.worker}: ${notice}`);
    for (const notice of notices) noticed.add(notice);
    store.adopt(searchId({ text, theorem }), text, snapshot);
    if (said.stop !== "proved" && !snapshot.tree.goals[0]?.proof)
      return { ...unsolved, ...said, tree: outlineOf({ theorem: said.theorem ?? "" }, snapshot.tree) };
    const found = await verifier.prove({ text, theorem }, () => {}, leave, { slots: 0 });
    const cost = { seconds: Math.round((said.seconds + found.seconds) * 10) / 10, tokens: said.tokens };
    if (found.stop !== "exhausted") return { ...found, ...cost };
    const reason = `the worker ${returned.worker} sent a proof that this host's Lean does not accept`;
    return { ...found, ...cost, stop: "failed", reason };
  }

  const carriedOver = new Set<string>();
  if (earlier && !isOfThese(earlier, ids)) {
    say(`stopping the job ${earlier.id}, as the problems have changed since an earlier command submitted it`);
    const [stale, texts] = [earlier, new Map(problems.map(({ text }, place) => [ids[place], text]))];
    const ending = await follow(stale, {
      ...{ dispatcher: cluster.dispatcher, outputs: searchOutputSchema, leave, say },
      stop: AbortSignal.abort("its problems changed"),
      onStarted() {},
      async onResult(task, returned) {
        const { key } = stale.entry(task);
        const text = texts.get(key);
        if (text === undefined || !("output" in returned)) return;
        store.adopt(key, text, returned.output.snapshot);
        carriedOver.add(key);
      },
    });
    if (!ending) return { out: stale.folder.root, stopped: leftRunning(stale) };
    await stale.close(ending.stopped);
    earlier = undefined;
  }
  if (earlier) say(`collecting the job ${earlier.id}, which an earlier command submitted`);
  const job =
    earlier ??
    (await createJob(desk, cluster.shared, termsFor(problems.length), async (shared) =>
      problems.map(({ file, text }) => {
        const key = searchId({ text, theorem });
        const stored = options.resume || carriedOver.has(key) ? store.snapshot(key) : undefined;
        const input: SearchInput = { text, theorem, earlier: stored?.tree.goals.length ? stored : undefined };
        return { name: file, key, input: shared.put(input) };
      }),
    ));
  if (!job) throw new Error("there is no problem to prove");

  const counts = { running: 0, done: 0 };
  const show = paced(() => {
    const { tree } = savedSearch(job.shared, 0) ?? {};
    if (tree) caller.onEvent({ type: "round", ...countsOf(tree), running: [] });
  });
  const ending = await follow(job, {
    ...{ dispatcher: cluster.dispatcher, outputs: searchOutputSchema, stop, leave, say },
    onStarted: () => caller.onCounts({ ...counts, running: ++counts.running }),
    async onResult(task, returned) {
      const result = await judge(problems[task] as ProblemFile, returned);
      if (leave.aborted) return;
      caller.onCounts({ running: --counts.running, done: ++counts.done });
      caller.onResult(task, { ...result, worker: "worker" in returned ? returned.worker : undefined });
    },
    onPoll() {
      if (job.total === 1 && counts.done === 0) show();
    },
  });
  await verifier[Symbol.asyncDispose]();
  if (!ending) return { out: job.folder.root, stopped: leftRunning(job) };
  await job.close(ending.stopped, verifier.out);
  if (ending.refused && counts.done === 0) throw new Refused(ending.stopped);
  return { out: job.folder.root, stopped: ending.stopped };
}
