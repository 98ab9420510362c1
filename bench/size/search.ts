/** A proof search with the real Lean, whose model sketches until the tree is full. It is killed, and resumed three times. */
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inPackage } from "../../runtime/places.ts";
import { searchId } from "../../runtime/prove/prover.ts";
import { openStore } from "../../runtime/prove/store.ts";
import { countsOf } from "../../runtime/prove/tree.ts";
import type { Outline } from "../../runtime/prove/types.ts";
import { openStage, type Random, type Started } from "./stage.ts";

/** No move proves a `Hard` without a model, and any one of them gives any other. */
const text = `def Hard (_ : Nat) : Prop := ∀ f : Nat → Nat → Bool, ∃ g : Nat → Bool, ∀ n, f n ≠ g
def Easy (n : Nat) : Prop := n = n

theorem hard : Hard 0 := by
  sorry
`;
const proof = ["intro f", "refine ⟨fun n => !f n n, fun n h => ?_⟩", "simpa using congrFun h n"];
const holes = 32;

const reply = (tactics: string[]) => ["```lean", ...tactics, "```"].join("\n");

/** All its holes are new. One in eight is `Hard`, and a tactic proves the others. */
function sketch(first: number): string {
  const claims = Array.from({ length: holes }, (_, at) => `${at % 8 === 0 ? "Hard" : "Easy"} ${first + at}`);
  const binders = claims.map((claim, at) => `(h${at} : ${claim})`).join(" ");
  return reply([`refine (fun ${binders} => h0)${" ?_".repeat(holes)}`, ...claims.map(() => "· sorry")]);
}

const goalsIn = (outlines: Outline[]): number[] =>
  outlines.flatMap(({ id, steps }) => [id, ...goalsIn(steps.flatMap(({ goals }) => goals))]);

async function lemmasFrom(search: Started, count: number): Promise<void> {
  for (let seen = 0; seen < count; seen++) await search.until("\nlemma ");
}

function end({ child, ended }: Started, signal: NodeJS.Signals) {
  child.kill(signal);
  return ended;
}

export async function searchTree(goals: number, random: Random) {
  await using stage = await openStage(`${goals} goals`);
  writeFileSync(join(stage.project, "hard.lean"), text);
  function stored() {
    using store = openStore(stage.state);
    return countsOf(store.snapshot(searchId({ text })).tree);
  }
  const bounds = ["--max-goals", String(goals + holes), "--workers", "2", "--timeout", "1500"];
  const prove = (...args: string[]) => stage.start("prove", "hard.lean", ...bounds, ...args);
  const attempts = Math.ceil(goals / 250);
  const asking = (count: number) => [...stage.flags, "--policy", "model-first", "--attempts", String(count)];

  let number = 1 + Math.floor(random() * 1e6);
  stage.play(() => {
    number += holes;
    return sketch(number);
  });
  await stage.measure("growing the tree", async () => {
    const search = prove(...asking(attempts));
    await search.until("steps are left out");
    await end(search, "SIGKILL");
  });
  const grown = stored();

  const resumed = prove("--resume", "--no-model");
  await stage.measure("resuming after SIGKILL", () => lemmasFrom(resumed, grown.lemmas + 1));
  await stage.measure("proving 20 more goals", () => lemmasFrom(resumed, 20));
  const { stdout: drawing } = await stage.measure("stopping, and drawing it", () => end(resumed, "SIGINT"));
  const later = stored();

  const { tree } = await stage.measure("2 more by a policy of one's own, and --json", async () => {
    const search = prove(
      "--resume",
      "--no-model",
      "--json",
      "--policy",
      inPackage("examples/lean/policy.ts"),
    );
    await lemmasFrom(search, later.lemmas + 2);
    return JSON.parse((await end(search, "SIGINT")).stdout);
  });

  stage.play(() => reply(proof));
  const { stop } = await stage.measure("resuming to a proof", async () =>
    JSON.parse((await prove("--resume", "--json", ...asking(attempts + 1)).ended).stdout),
  );
  const storedMb = statSync(join(stage.state, "proofs.db")).size / 2 ** 20;
  return { costs: stage.costs, grown, later, drawing, outlined: new Set(goalsIn(tree)).size, stop, storedMb };
}
