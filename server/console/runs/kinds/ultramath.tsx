/** An exploration's board. What Lean verified is kept apart from what is only argued. */
import { useState } from "preact/hooks";
import type { RunResult, RunView } from "../../../../runtime/hosting/runs/shapes.ts";
import { counted, inert } from "../../../../runtime/text.ts";
import type { Entry, MemberReport } from "../../../../runtime/ultramath/state.ts";
import { api, path } from "../../api.ts";
import { sentence } from "../../format.ts";
import { Badge, Button, Choice, Confirm } from "../../ui/index.ts";
import { Composer } from "../composer.tsx";
import { Markdown } from "../markdown/index.tsx";
import { Fold, Listing, Section, Some, Verdict } from "../parts.tsx";
import { isLive, type Watched } from "../watch.ts";
import { Channel, Seats } from "./team.tsx";

type Board = RunView & { kind: "ultramath" };

const filters = { all: "All", verified: "Lean-verified", argued: "Argued", dead: "Dead ends" };
const groupOf = ({ verified, kind }: Entry) =>
  verified ? "verified" : kind === "dead_end" ? "dead" : "argued";

function EntryView({ entry, onConfirm }: { entry: Entry; onConfirm?(): void }) {
  const { id, from, kind, text, statement, verified } = entry;
  return (
    <article class="entry" aria-label={`Entry ${id}`}>
      <header>
        <span class="grow">
          <b class="entry-name">
            {kind.replace("_", " ")} {id}
          </b>
          <span class="quiet"> by {inert(from)}</span>
        </span>
        {!verified && <Badge>{statement ? "stated, without a proof" : "argued"}</Badge>}
      </header>
      {/* The badge belongs to the statement, and never to the words beside it. */}
      {statement && (
        <div class="statement">
          {verified && (
            <p class="row">
              <Badge tone="good">Lean-verified</Badge>
              <span class="meta">
                the last theorem here, with Lean {verified.lean} and{" "}
                {verified.axioms.length > 0 ? `the axioms ${verified.axioms.join(", ")}` : "no axioms"}
              </span>
            </p>
          )}
          <Listing text={statement.text} />
          {verified?.warning && <p class="notice warn">{inert(verified.warning)}</p>}
          {verified && <Fold summary="Its proof">{() => <Listing text={verified.proof} />}</Fold>}
        </div>
      )}
      {statement && <p class="meta">What its author says that it means, which nothing has checked:</p>}
      <Markdown text={text} />
      {statement && onConfirm && (
        <div>
          <Button small onClick={onConfirm}>
            This states the problem…
          </Button>
        </div>
      )}
    </article>
  );
}

function Entries({ board: { entries, target }, run, reload }: Watched & { board: Board }) {
  const [filter, setFilter] = useState<keyof typeof filters>("all");
  const [confirming, setConfirming] = useState<Entry>();
  const shown = entries.filter((entry) => filter === "all" || groupOf(entry) === filter);
  // A later confirmation replaces an earlier one, but never a statement that was supplied.
  const canConfirm = ({ id }: Entry) => !target || (target.entry !== undefined && target.entry !== id);
  return (
    <Section title="Board">
      {entries.length > 1 && (
        <Choice<typeof filter> label="Entries" options={filters} value={filter} onChange={setFilter} />
      )}
      {shown.length === 0 && <p class="quiet">Nothing here{isLive(run) && " yet"}.</p>}
      <Some of={shown}>
        {(entry) => (
          <EntryView
            key={entry.id}
            entry={entry}
            onConfirm={canConfirm(entry) ? () => setConfirming(entry) : undefined}
          />
        )}
      </Some>
      {confirming?.statement && (
        <Confirm
          title="Does this say just what the problem does?"
          verb="Confirm"
          onConfirm={() => api.post(path`/runs/${run.id}/confirm`, { entry: confirming.id }).then(reload)}
          onClose={() => setConfirming(undefined)}
        >
          <Listing text={confirming.statement.text} />
          <p>
            Read its definitions too. Once you confirm, a verified proof of{" "}
            <code>{inert(confirming.statement.theorem)}</code> counts as a proof of the problem.
            {target && ` It takes the place of entry ${target.entry}.`}
          </p>
        </Confirm>
      )}
    </Section>
  );
}

function ReportView({ report, entries }: { report: MemberReport; entries: Entry[] }) {
  const { id, from, conclusion, text, cites, feedback, accepted } = report;
  const argued = cites.filter((cited) => !entries[cited - 1]?.verified);
  const reply = accepted ?? feedback;
  return (
    <article class="entry" aria-label={`Report ${id}`}>
      <header>
        <span class="grow">
          <b class="entry-name">report {id}</b>
          <span class="quiet"> by {inert(from)}</span>
        </span>
        <Badge>
          {accepted !== undefined
            ? "accepted by the coordinator"
            : feedback !== undefined
              ? "sent back"
              : "not judged"}
        </Badge>
      </header>
      <Markdown text={conclusion} />
      <Fold summary="Its argument" open={accepted !== undefined}>
        {() => <Markdown text={text} />}
      </Fold>
      {cites.length > 0 && (
        <p class="meta">
          It cites {cites.length === 1 ? "entry" : "entries"} {cites.join(", ")}. Of those, only argued:{" "}
          {argued.join(", ") || "none"}.
        </p>
      )}
      {reply !== undefined && (
        <Fold summary="The coordinator’s reply">{() => <Markdown text={reply} />}</Fold>
      )}
    </article>
  );
}

const Outcome = ({
  result: { proved, accepted, error, members, statement, verified },
}: {
  result: RunResult & { kind: "ultramath" };
}) => (
  <Verdict tone={proved ? "good" : "warn"} title={proved ? "The problem is proved" : "Not proved in Lean"}>
    {proved && <p>Lean verified a proof of the statement below. The board has that proof.</p>}
    {statement === undefined && verified.length > 0 && (
      <p>
        Lean verified {counted(verified.length, "statement")} on the board. If one says just what the problem
        does, confirm it there.
      </p>
    )}
    {accepted ? (
      <p>
        The coordinator accepted report {accepted.report}.{" "}
        {!proved && "That is a model’s opinion, and whether it settles the problem is for you to decide."}
      </p>
    ) : (
      <p>No report was accepted. {error && sentence(inert(error))}</p>
    )}
    {members.map(({ name, fault }) => fault && <p>{inert(`${name} stopped early: ${fault}`)}</p>)}
  </Verdict>
);

/** An attempt that only confirms a statement has no team. */
const teamIn = ({ members }: RunResult & { kind: "ultramath" }) => ({
  stage: "",
  seats: members.map(({ name, direction = "", spent }) => ({
    name,
    purpose: direction,
    spent,
    state: "ended" as const,
  })),
});

export function Ultramath(watched: Watched) {
  const { run, story } = watched;
  const board = run.view?.kind === "ultramath" ? run.view : undefined;
  const result = run.result?.kind === "ultramath" ? run.result : undefined;
  const { target, team = result && teamIn(result), reports = [], entries = [] } = board ?? {};
  return (
    <>
      {result && <Outcome result={result} />}
      {target && (
        <Section
          title="The problem in Lean"
          about={`${target.entry === undefined ? "supplied" : `entry ${target.entry}, confirmed`} by ${inert(target.by)}`}
        >
          <Listing text={target.statement.text} />
        </Section>
      )}
      {team && <Seats team={team} live={isLive(run)} />}
      {reports.length > 0 && (
        <Section title="Reports" about="argued, and not verified">
          <Some of={reports.toReversed()}>
            {(report) => <ReportView key={report.id} {...{ report, entries }} />}
          </Some>
        </Section>
      )}
      {board && <Entries {...watched} board={board} />}
      <Channel story={story}>
        {isLive(run) && <Composer {...watched} label="A word to the coordinator" />}
      </Channel>
    </>
  );
}
