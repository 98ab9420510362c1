/** The signed list of runs and deletions, and whether the server still has all that it lists. */
import { useState } from "preact/hooks";
import { reachesAll } from "../../../runtime/hosting/access.ts";
import type { Line } from "../../../runtime/hosting/ledger/lines.ts";
import type { LedgerCheck } from "../../../runtime/hosting/ledger/shapes.ts";
import { counted, inert } from "../../../runtime/text.ts";
import type { SigningKey } from "../../routes/audit-shapes.ts";
import { api, queryOf, save, send } from "../api.ts";
import { whole } from "../format.ts";
import { useAction, useLoad, useSession } from "../hooks.ts";
import { hrefs } from "../routes.ts";
import { Badge, Button, DownloadButton, Empty, Failure, Field, Loaded, PageHead, When } from "../ui/index.ts";

const shownEntries = 200;

/** Only the latest are kept, however long the ledger is. A line that is no entry is the check's to report. */
async function latestLines(at: string, signal: AbortSignal): Promise<Line[]> {
  const reader = (await send(at, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let lines = [""];
  for (let piece = await reader?.read(); piece?.value !== undefined; piece = await reader?.read())
    lines = [...lines.slice(0, -1), ...(lines.at(-1) + piece.value).split("\n")].slice(-shownEntries - 1);
  return lines.reverse().flatMap((line) => {
    try {
      return JSON.parse(line) ?? [];
    } catch {
      return [];
    }
  });
}

function inWords(line: Line): string {
  if (line.type === "started") return `${line.by} started attempt ${line.attempt} (${line.kind})`;
  if (line.type === "records") return `records ${line.records} were begun`;
  if (line.type === "sealed") return `records ${line.records} ${line.seal ? "were sealed" : "got no seal"}`;
  if (line.type === "ended")
    return `attempt ${line.attempt} ended: ${line.status}${line.by ? `, by ${line.by}` : ""}`;
  if (line.why === "retention") return "deleted, as it was past retention";
  return `${line.by} deleted it with its project`;
}

function Entries({ lines }: { lines: Line[] }) {
  if (lines.length === 0) return <Empty title="No run has been started yet" />;
  const deleted = new Set(lines.filter(({ type }) => type === "deleted").map(({ run }) => run));
  return (
    <div class="scrolls">
      <table class="table">
        <thead>
          <tr>
            <th class="number">No.</th>
            <th class="wide-only">When</th>
            <th class="wide-only">Project</th>
            <th>Run</th>
            <th>Entry</th>
          </tr>
        </thead>
        <tbody>
          {lines.map((line) => (
            <tr>
              <td class="number">{line.seq}</td>
              <td class="tight quiet wide-only">
                <When time={line.at} />
              </td>
              <td class="tight wide-only">{line.project}</td>
              <td>
                <code>
                  {deleted.has(line.run) ? line.run : <a href={hrefs.audit(line.run)}>{line.run}</a>}
                </code>
              </td>
              <td>{inert(inWords(line))}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Check({ check, head }: { check: LedgerCheck; head: string }) {
  const { status, entries, runs, records, deleted, signer, faults, moreFaults } = check;
  return (
    <section class="card stack" aria-label="Verification">
      <p class="row" role="status">
        <Badge tone={status === "intact" ? "good" : "bad"}>{status}</Badge>
        {status === "intact" &&
          `Every entry is signed and in its place${check.compared ? ", and no run is missing" : ""}.`}
        {status === "intact" && head && " The earlier head is still in it."}
      </p>
      {faults.map(({ message }) => (
        <p class="notice bad">{inert(message)}</p>
      ))}
      {moreFaults > 0 && <p>And {counted(moreFaults, "more fault")}.</p>}
      <dl class="facts">
        <dt>Lists</dt>
        <dd>
          {counted(runs, "run")} ({whole(deleted)} deleted) and {counted(records, "set")} of records, in{" "}
          {counted(entries, "line")}
        </dd>
        <dt>Signed by</dt>
        <dd>
          <code>{signer}</code>
        </dd>
        <dt>Head</dt>
        <dd>{check.head ? <code>{check.head}</code> : "none yet"}</dd>
      </dl>
    </section>
  );
}

function Verification({ project, head }: { project: string; head: string }) {
  const check = useLoad<LedgerCheck>(`/ledger/verify${queryOf({ project, head })}`);
  const lines = useLoad(`/ledger${queryOf({ project })}`, { read: latestLines });
  return (
    <>
      <Loaded from={check} waiting="Checking each signature, and each run’s records…">
        {(value) => <Check check={value} head={head} />}
      </Loaded>
      <section class="stack">
        <h2>Latest entries</h2>
        <Loaded from={lines}>{(value) => <Entries lines={value} />}</Loaded>
      </section>
    </>
  );
}

export function LedgerPage() {
  const { me } = useSession();
  const [project, setProject] = useState(reachesAll(me) ? "" : me.projects[0]);
  const [asked, setAsked] = useState({ head: "", round: 0 });
  const key = useAction();
  const saveKey = async () =>
    save((await api.get<SigningKey>("/ledger/key")).publicKey, "nucleus-signing.pub");
  if (project === undefined)
    return <Empty title="Your token names no project">Ask your operator for one.</Empty>;
  function verify(event: SubmitEvent): void {
    event.preventDefault();
    const head = String(new FormData(event.currentTarget as HTMLFormElement).get("head")).trim();
    setAsked({ head, round: asked.round + 1 });
  }
  return (
    <>
      <PageHead title="Ledger" below="Every run and every deletion, signed, so that a missing run shows.">
        {!reachesAll(me) && (
          <select aria-label="Project" onChange={(event) => setProject(event.currentTarget.value)}>
            {me.projects.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        )}
        <DownloadButton
          at={`/ledger${queryOf({ project })}`}
          name={`ledger${project && `-${project}`}.jsonl`}
        >
          Download the ledger
        </DownloadButton>
        <Button busy={key.busy} onClick={() => key.run(saveKey)}>
          Public key
        </Button>
      </PageHead>
      <Failure error={key.error} />
      <form onSubmit={verify}>
        <Field
          label="An earlier head"
          hint="Keep the head of each check somewhere else. Only that shows if the ledger’s end is cut off."
        >
          <div class="row">
            <input class="grow" name="head" placeholder="Optional" autocomplete="off" spellcheck={false} />
            <Button type="submit">Verify again</Button>
          </div>
        </Field>
      </form>
      <Verification key={`${project} ${asked.round}`} project={project} head={asked.head} />
    </>
  );
}
