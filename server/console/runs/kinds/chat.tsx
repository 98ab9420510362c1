/** A conversation. */
import { useMemo, useState } from "preact/hooks";
import { inert, readable } from "../../../../runtime/text.ts";
import { api, path } from "../../api.ts";
import { sentence, whole } from "../../format.ts";
import { useAction } from "../../hooks.ts";
import { Button, Confirm, Diff, Empty, Failure, When } from "../../ui/index.ts";
import { WaitingApprovals } from "../approvals.tsx";
import { Composer } from "../composer.tsx";
import { Markdown } from "../markdown/index.tsx";
import type { EventOf, Item } from "../story/conversation.ts";
import { Tail } from "../tail.tsx";
import type { Watched } from "../watch.ts";
import { CallView } from "./call.tsx";

const Said = ({ message: { by, text, at }, state }: { message: EventOf<"message">; state?: string }) => (
  <article class={state ? "said queued" : "said"}>
    <p class="meta">
      <span>{inert(by)}</span>
      {state ? <span>{state}</span> : <When time={at} />}
    </p>
    <Markdown text={text} />
  </article>
);

function Undo({ run, offered }: { run: string; offered: boolean }) {
  const [isAsking, setAsking] = useState(false);
  const [done, setDone] = useState<{ restored: string[]; left: string[] }>();
  const names = (paths: string[]) => paths.map(inert).join(", ");
  if (done)
    return (
      <p class={done.left.length > 0 ? "notice warn" : "notice"} role="status">
        Restored: {names(done.restored) || "nothing"}.
        {done.left.length > 0 && ` Left, as changed since or not kept: ${names(done.left)}.`}
      </p>
    );
  if (!offered) return null;
  return (
    <div>
      <Button small onClick={() => setAsking(true)}>
        Undo these changes
      </Button>
      {isAsking && (
        <Confirm
          title="Undo the last turn’s changes?"
          verb="Undo"
          onConfirm={async () => setDone(await api.post<typeof done>(path`/conversations/${run}/undo`))}
          onClose={() => setAsking(false)}
        >
          <p>The files go back to what they were before the turn. Any that has been changed since is left.</p>
        </Confirm>
      )}
    </div>
  );
}

function TurnEnd({ turn, run, canUndo }: { turn: EventOf<"turn">; run: string; canUndo: boolean }) {
  const { patch, omitted, error, stop, usage } = turn;
  const hasChanges = patch !== "" || omitted.length > 0;
  // The same node is not drawn again with each piece of a later reply.
  const diff = useMemo(() => <Diff {...{ patch, omitted }} />, [turn]);
  return (
    <div class="turn-end stack">
      {error && <p class={stop === "cancelled" ? "notice" : "notice bad"}>{sentence(readable(error))}</p>}
      {hasChanges && diff}
      {hasChanges && <Undo run={run} offered={canUndo} />}
      <p class="meta">{whole(usage.totalTokens)} tokens</p>
    </div>
  );
}

export function Chat(watched: Watched) {
  const { run, story } = watched;
  const { items, queued } = story.conversation;
  const stop = useAction();
  const isBusy = run.status === "running";
  const lastTurn = run.status === "idle" ? items.findLast(({ type }) => type === "turn") : undefined;

  function row(item: Item, key: number) {
    switch (item.type) {
      case "message":
        return <Said key={key} message={item} state={item.dropped ? "dropped" : undefined} />;
      case "reply":
        return (
          <article key={key} class="reply">
            <Markdown text={item.pieces} />
          </article>
        );
      case "tool_call":
        return <CallView key={key} call={item} />;
      case "turn":
        return <TurnEnd key={key} turn={item} run={run.id} canUndo={item === lastTurn} />;
      case "note":
        return (
          <p key={key} class="note">
            {inert(item.text)}
          </p>
        );
    }
  }

  return (
    <div class="chat">
      <Tail label="Conversation" class="conversation" rows={items} row={row}>
        {items.length + queued.length === 0 && story.last > 0 && (
          <Empty title="What shall we work on?">
            <p>The agent can use this project’s files. Write formulas between dollar signs.</p>
          </Empty>
        )}
        <WaitingApprovals {...watched} />
        {isBusy && items.length > 0 && <p class="working">working</p>}
        {queued.map((message) => (
          <Said key={message.message} message={message} state="queued" />
        ))}
      </Tail>
      <Failure error={stop.error} />
      <Composer {...watched} label="Message" focused>
        {isBusy && (
          <Button
            small
            busy={stop.busy}
            onClick={() => stop.run(() => api.post(path`/conversations/${run.id}/stop`))}
          >
            Stop turn
          </Button>
        )}
      </Composer>
    </div>
  );
}
