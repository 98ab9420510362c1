/** One call that waits for a person, or did. Its arguments are never shortened. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { ExactCall, InboxItem } from "../../../runtime/hosting/runs/shapes.ts";
import { inert, inFull } from "../../../runtime/text.ts";
import { api, path } from "../api.ts";
import { clock } from "../format.ts";
import { useAction, useNow, useSession } from "../hooks.ts";
import { hrefs } from "../routes.ts";
import { Badge, Button, Diff, Exact, Failure, type Tone, When } from "../ui/index.ts";
import "./card.css";

const accessWords = { none: "Hidden", read: "Read-only", write: "Writable" };
const tones: Record<InboxItem["state"], Tone> = {
  waiting: "warn",
  approved: "good",
  rejected: "bad",
  expired: "plain",
  withdrawn: "plain",
};

const Json = ({ value }: { value: unknown }) => <Exact text={JSON.stringify(value)} />;

const Fact = ({ name, children }: { name: string; children: ComponentChildren }) => (
  <>
    <dt>{name}</dt>
    <dd>{children}</dd>
  </>
);

/** An object's keys get a line each. */
function Arguments({ args }: { args: unknown }) {
  const entries = args && typeof args === "object" && !Array.isArray(args) ? Object.entries(args) : [];
  if (entries.length === 0) return <Json value={args} />;
  return (
    <>
      {entries.map(([key, value]) => (
        <div key={key}>
          <span class="quiet">{inert(/^\w+$/.test(key) ? key : JSON.stringify(key))}: </span>
          <Json value={value} />
        </div>
      ))}
    </>
  );
}

/** What it allows, in words. The whole of it is one click away. */
function Loan({ loan }: { loan: unknown }) {
  const { service, ops, scope, except } = Object(loan);
  if (typeof service !== "string" || ![ops, scope, except].every(Array.isArray)) return <Json value={loan} />;
  const hidden = except.length > 0 ? `, but not ${inFull(except)}` : "";
  return (
    <details>
      <summary>
        <Exact text={`${service}: ${ops.join(", ")} on ${inFull(scope)}${hidden}`} />
      </summary>
      <Json value={loan} />
    </details>
  );
}

function Call({ call }: { call: ExactCall }) {
  const { target, args, lent, command, diff, digest, standIns } = call;
  return (
    <>
      <dl class="facts approval-call">
        <Fact name="Target">
          <Json value={target} />
        </Fact>
        {args !== undefined && (
          <Fact name="Arguments">
            <Arguments args={args} />
          </Fact>
        )}
        {command?.cwd && (
          <Fact name="Folder">
            <Json value={command.cwd} />
          </Fact>
        )}
        {Object.entries(accessWords).map(([access, name]) => {
          const paths = command?.mounts.filter((mount) => mount.access === access).map(({ path }) => path);
          return paths?.length ? (
            <Fact key={name} name={name}>
              <Exact text={paths.map((one) => JSON.stringify(one)).join(", ")} />
            </Fact>
          ) : null;
        })}
        {command?.network?.map(({ scope, except }) => (
          <Fact name="Reaches">
            {scope.includes(".") ? "every public host" : <Json value={scope} />}
            {except.length > 0 && <Exact text={`, but for ${JSON.stringify(except)}`} />}
          </Fact>
        ))}
        {(command ? [] : lent).map((loan) => (
          <Fact name="Lending">
            <Loan loan={loan} />
          </Fact>
        ))}
        {standIns && (
          <Fact name="Stand-ins">
            <Exact text={standIns.join(" ")} />
            <p class="quiet">
              Each stands for a path or a key of the server. All other text is as the agent wrote it.
            </p>
          </Fact>
        )}
        <Fact name="Digest">
          <span class="quiet">{digest}</span>
        </Fact>
      </dl>
      {diff && <Diff patch={diff} whole />}
    </>
  );
}

function TimeLeft({ until }: { until: string }) {
  const left = (Date.parse(until) - useNow()) / 1000;
  return <span role="timer">{left > 0 ? `rejected in ${clock(left)} unless decided` : "out of time"}</span>;
}

/** False for a moment after a card appears or takes another's place, so that a click meant for that one misses. */
function useSteady(place: number): boolean {
  const [steadyAt, setSteadyAt] = useState<number>();
  useLayoutEffect(() => {
    setSteadyAt(undefined);
    const timer = setTimeout(() => setSteadyAt(place), 700);
    return () => clearTimeout(timer);
  }, [place]);
  return steadyAt === place;
}

interface CardProps {
  approval: InboxItem;
  /** In its list. */
  place?: number;
  onDecided?(): void;
}

export function ApprovalCard({ approval, place = 0, onDecided }: CardProps) {
  const { id, call, state, project, run, startedBy, asked, expires, decidedBy, mayDecide } = approval;
  const { refresh } = useSession();
  const [reason, setReason] = useState("");
  const action = useAction();
  const disabled = !useSteady(place);
  async function decide(approved: boolean): Promise<void> {
    const verdict = { approved, digest: call.digest, reason: reason.trim() || undefined };
    await action.run(() => api.post(path`/approvals/${id}`, verdict));
    refresh();
    onDecided?.();
  }
  const who = call.process + (call.onBehalfOf.length > 0 ? `, for ${call.onBehalfOf.join(" and ")},` : "");
  return (
    <article class={`approval stack ${tones[state]}`} aria-label={inert(`Approval of ${call.op}`)}>
      <header>
        <h3>
          {inert(who)} asks to <code>{inert(call.op)}</code> on <code>{inert(call.service)}</code>
        </h3>
        <Badge tone={tones[state]}>{decidedBy ? `${state} by ${decidedBy}` : state}</Badge>
        <p class="meta">
          <a href={hrefs.run(run)}>
            {startedBy}’s run in {project}
          </a>
          <When time={asked} />
          {state === "waiting" && <TimeLeft until={expires} />}
        </p>
      </header>
      <Call call={call} />
      <Failure error={action.error} />
      {state === "waiting" && !mayDecide && (
        <p class="quiet">
          One of <a href={hrefs.project(project, "policy")}>this project’s approvers</a>, or an operator,
          decides this.
        </p>
      )}
      {state === "waiting" && mayDecide && (
        <div class="row bar">
          <input
            class="grow"
            aria-label="Reason"
            placeholder="A reason, for the records (optional)"
            value={reason}
            onInput={(event) => setReason(event.currentTarget.value)}
          />
          <Button busy={action.busy} disabled={disabled} onClick={() => decide(false)}>
            Reject
          </Button>
          <Button look="primary" busy={action.busy} disabled={disabled} onClick={() => decide(true)}>
            Approve once
          </Button>
        </div>
      )}
    </article>
  );
}
