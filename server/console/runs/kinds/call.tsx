/** One call of a tool, in a conversation. */
import { createPatch } from "diff";
import { useMemo } from "preact/hooks";
import { describeCall, tagOf } from "../../../../runtime/chat/names.ts";
import { inert } from "../../../../runtime/text.ts";
import { Diff } from "../../ui/index.ts";
import { Fold, Listing } from "../parts.tsx";
import type { Call } from "../story/conversation.ts";

/** Comparing costs up to the square of this. */
const mostEdits = 500;

function Arguments({ name, args }: Pick<Call, "name" | "args">) {
  const patch = useMemo(() => {
    const { path, old_string: before, new_string: after } = args;
    if (name !== "edit_file" || typeof before !== "string" || typeof after !== "string") return undefined;
    return createPatch(String(path), `${before}\n`, `${after}\n`, "", "", { maxEditLength: mostEdits });
  }, [name, args]);
  if (patch) return <Diff patch={patch.replace(/^Index: .*\n/, "")} />;
  return (
    <dl class="facts">
      {Object.entries(args).map(([key, value]) => (
        <>
          <dt>{inert(key)}</dt>
          <dd>
            <Listing text={typeof value === "string" ? value : JSON.stringify(value, null, 2)} />
          </dd>
        </>
      ))}
    </dl>
  );
}

function stateOf({ result, abandoned }: Call): string {
  if (result) return result.missing ? "refused" : result.failed ? "failed" : "done";
  return abandoned ? "no result" : "running";
}

export function CallView({ call }: { call: Call }) {
  const { agent, name, args, result } = call;
  const state = stateOf(call);
  const summary = (
    <>
      <code class="grow">
        {inert(tagOf(agent))}
        {describeCall(call)}
      </code>
      <span class={result?.failed ? "toned bad" : state === "running" ? "working" : "quiet"}>{state}</span>
    </>
  );
  return (
    <Fold class="call" summary={summary}>
      {() => (
        <div class="stack">
          <Arguments {...{ name, args }} />
          {result && <Listing text={result.text} />}
          {result?.missing && <p class="quiet">The missing grant: {inert(result.missing)}</p>}
        </div>
      )}
    </Fold>
  );
}
