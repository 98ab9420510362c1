/** A search's tree, and the proof that Lean confirmed. */
import type { Outline, OutlineStep, ProofResult } from "../../../../runtime/prove/types.ts";
import { counted, inert } from "../../../../runtime/text.ts";
import { Badge, type Tone, Waiting } from "../../ui/index.ts";
import { Fold, Listing, Reasons, Section, Some, Verdict } from "../parts.tsx";
import type { EventOf } from "../story/conversation.ts";
import type { Watched } from "../watch.ts";

const tones: Record<Outline["status"], Tone> = { proved: "good", false: "bad", open: "plain" };
const openDepth = 3;

interface Place {
  depth: number;
  running: EventOf<"round">["running"];
}

const Step = ({ step: { move, tactic, error, goals }, ...place }: Place & { step: OutlineStep }) => (
  <div class="step">
    <p>
      <span class="quiet">{move}</span> <code>{inert(tactic)}</code>
    </p>
    {error !== undefined && <p class="quiet">Failed: {inert(error)}</p>}
    <Some of={goals}>{(goal) => <Goal key={goal.id} {...place} goal={goal} depth={place.depth + 1} />}</Some>
  </div>
);

function Goal({ goal, ...place }: Place & { goal: Outline }) {
  const { id, statement, status, conjectured, counterexample, steps } = goal;
  const moves = place.running.filter((one) => one.goal === id).map(({ move }) => move);
  const summary = (
    <span class="goal-line">
      <Badge tone={tones[status]}>{status}</Badge>
      <span class="quiet">{id === 0 ? "theorem" : `${conjectured ? "conjecture" : "goal"} ${id}`}</span>
      {moves.length > 0 && <span class="working">{moves.join(", ")}</span>}
      <code>{inert(statement)}</code>
      {counterexample && <code class="toned bad">false for {inert(counterexample)}</code>}
    </span>
  );
  if (steps.length === 0) return <div class="goal leaf">{summary}</div>;
  return (
    <Fold class="goal" summary={summary} open={place.depth < openDepth}>
      {() => <Some of={steps}>{(step) => <Step {...place} step={step} />}</Some>}
    </Fold>
  );
}

function Outcome({ result }: { result: ProofResult }) {
  const { solved, proof, stop, reason, lean, axioms = [], warning, others = [] } = result;
  const [tone, title]: [Tone, string] = solved
    ? ["good", "Proved"]
    : stop === "counterexample"
      ? ["bad", "False"]
      : ["warn", "Not proved"];
  return (
    <>
      <Verdict {...{ tone, title }}>
        {solved && (
          <p>
            Lean {lean} verified it, with{" "}
            {axioms.length > 0 ? `the axioms ${axioms.join(", ")}` : "no axioms"}.
          </p>
        )}
        <Reasons of={[reason, warning]} />
        {others.length > 0 && <p>Still without a proof: {inert(others.join(", "))}.</p>}
      </Verdict>
      {proof !== null && (
        <Section title="Proof" about="the whole file, as it was confirmed">
          <Listing text={proof} />
        </Section>
      )}
    </>
  );
}

export function Prove({ run: { view, result, status }, story }: Watched) {
  const proof = result?.kind === "prove" ? result : undefined;
  const tree = proof?.tree ?? (view?.kind === "prove" ? view.tree : []);
  const round = status === "running" ? story.round : undefined;
  const about =
    round && `${counted(round.moves, "move")}, ${counted(round.goals, "goal")}, ${round.lemmas} proved`;
  return (
    <>
      {proof && <Outcome result={proof} />}
      {tree.length === 0 && status === "running" && <Waiting>Lean is reading the problem…</Waiting>}
      {tree.length > 0 && (
        <Section title="Proof tree" about={about}>
          <div class="card proof-tree">
            <Some of={tree}>
              {(goal) => <Goal key={goal.id} goal={goal} depth={0} running={round?.running ?? []} />}
            </Some>
          </div>
        </Section>
      )}
    </>
  );
}
