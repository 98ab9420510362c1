/** A quorum's checks with their evidence, and its patch. */
import type { ComponentChildren } from "preact";
import type { RunResult } from "../../../../runtime/hosting/runs/shapes.ts";
import { howItEnded } from "../../../../runtime/quorum/ending.ts";
import type { Check, Outcome } from "../../../../runtime/quorum/types.ts";
import { counted, inert } from "../../../../runtime/text.ts";
import { Badge, Diff } from "../../ui/index.ts";
import { Markdown } from "../markdown/index.tsx";
import { Fold, Listing, Reasons, Section, Verdict } from "../parts.tsx";
import { isLive, type Watched } from "../watch.ts";
import { Channel, Seats } from "./team.tsx";

const sources = { project: "the project’s", person: "yours", lead: "the lead’s" };

function Evidence({ when, outcome }: { when: string; outcome: Outcome }) {
  const { call, tree, output } = outcome;
  return (
    <Fold summary={`${when}, it ${howItEnded(outcome)}`}>
      {() => (
        <div class="evidence">
          <p class="meta">
            <span>{call} in the records</span>
            <span>tree {tree.slice(0, 12)}</span>
          </p>
          {output.trim() ? <Listing text={output} /> : <p class="quiet">It printed nothing.</p>}
        </div>
      )}
    </Fold>
  );
}

interface CommandProps {
  command: string;
  about: string;
  before: [when: string, outcome: Outcome];
  /** When `final` was run. */
  now: string;
  final?: Outcome;
  children?: ComponentChildren;
}

const Command = ({ command, about, before: [when, outcome], now, final, children }: CommandProps) => (
  <article class="entry command">
    <header>
      <span class="quiet grow">{about}</span>
      <Badge tone={final ? (final.passed ? "good" : "bad") : "plain"}>
        {final ? (final.passed ? "passed" : "failed") : "not run on this tree"}
      </Badge>
    </header>
    <Listing text={command} />
    {children}
    <Evidence {...{ when, outcome }} />
    {final && <Evidence when={now} outcome={final} />}
  </article>
);

const Checks = ({ checks, now }: { checks: (Check & { final?: Outcome })[]; now: string }) =>
  checks.length === 0 ? null : (
    <Section title="Checks" about="each run on a pristine copy">
      {checks.map(({ command, source, original, final }) => (
        <Command
          {...{ command, final, now }}
          about={sources[source]}
          before={["Before the change", original]}
        />
      ))}
    </Section>
  );

function Concluded({ result }: { result: RunResult & { kind: "quorum" } }) {
  const { verified, reason, faults, tree, summary, checks, counterexamples, patch, omitted, testChanges } =
    result;
  const verifier = result.verdicts.findLast((verdict) => verdict.tree === tree);
  const now = "On the final tree";
  const opinions = [
    ["The lead says", summary],
    ["The verifier says", verifier?.text],
  ] as const;
  return (
    <>
      <Verdict tone={verified ? "good" : "warn"} title={verified ? "Verified" : "Not verified"}>
        <Reasons of={[verified ? `Every check passed on tree ${tree?.slice(0, 12)}.` : reason, ...faults]} />
        {!verified && result.changes.length > 0 && <p>The changes stay in the project, unverified.</p>}
      </Verdict>
      {testChanges.length > 0 && (
        <p class="notice warn">
          It changed {counted(testChanges.length, "file")} of the existing tests, or of what runs them:{" "}
          {testChanges.map(({ path }) => inert(path)).join(", ")}
        </p>
      )}
      <Section title="Patch">
        {result.changes.length > 0 ? (
          <Diff {...{ patch, omitted }} />
        ) : (
          <p class="quiet">No file was changed.</p>
        )}
      </Section>
      <Checks {...{ checks, now }} />
      {Object.entries(result.checkFiles).map(([name, text]) => (
        <Fold summary={`The checks use ${inert(name)}`}>{() => <Listing text={text} />}</Fold>
      ))}
      {counterexamples.length > 0 && (
        <Section title="Counterexamples" about="each broke a change, and must pass now">
          {counterexamples.map(({ command, by, why, failed, final }) => (
            <Command
              {...{ command, final, now }}
              about={`from ${inert(by)}`}
              before={["When it was found", failed]}
            >
              <Markdown text={why} />
            </Command>
          ))}
        </Section>
      )}
      {opinions.map(
        ([title, text]) =>
          text && (
            <Section title={title} about="a model’s words">
              <Markdown text={text} />
            </Section>
          ),
      )}
    </>
  );
}

export function Quorum({ run, story }: Watched) {
  const team = run.view?.kind === "quorum" ? run.view.team : undefined;
  const checks = story.frozen?.checks.map((check) => ({
    ...check,
    final: story.ran.get(check.command)?.outcome,
  }));
  return (
    <>
      {run.result?.kind === "quorum" ? (
        <Concluded result={run.result} />
      ) : (
        <Checks checks={checks ?? []} now="At its latest run" />
      )}
      {team && <Seats team={team} live={isLive(run)} />}
      <Channel story={story} />
    </>
  );
}
