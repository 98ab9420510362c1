/** Beside the work: each agent's reasoning, and the progress log. */
import { inert } from "../../../runtime/text.ts";
import { clock } from "../format.ts";
import { Markdown } from "./markdown/index.tsx";
import { Fold } from "./parts.tsx";
import type { Agent, Passage } from "./story/agents.ts";
import type { LogLine } from "./story/log.ts";
import { Tail } from "./tail.tsx";
import type { Watched } from "./watch.ts";

const openAtFirst = 2;

const passage = ({ type, pieces }: Passage, index: number) => (
  <div key={index} class={type === "reasoning" ? "passage thought" : "passage"}>
    {type === "call" ? <code title={pieces[0]}>{pieces}</code> : <Markdown text={pieces} />}
  </div>
);

function Reasoning({ agent, open }: { agent: Agent; open: boolean }) {
  const name = inert(agent.name);
  const summary = (
    <>
      <span class="grow">{name}</span>
      {agent.working && <span class="working">working</span>}
    </>
  );
  return (
    <Fold class="agent" {...{ summary, open }}>
      {() => (
        <Tail label={`Reasoning of ${name}`} class="reasoning" rows={agent.passages} row={passage}>
          {agent.passages.length === 0 && <p class="quiet">Its model has shown no reasoning.</p>}
        </Tail>
      )}
    </Fold>
  );
}

const line = ({ seconds, who, text }: LogLine, index: number) => (
  <p key={index}>
    <span class="quiet">{clock(seconds)}</span>
    <span>
      {who && <b>{who} </b>}
      {text}
    </span>
  </p>
);

export function Aside({ story }: Watched) {
  const agents = story.agents.list();
  return (
    <aside class="run-aside">
      {agents.length > 0 && (
        <div class="agents">
          <h3>Reasoning</h3>
          {agents.map((agent, index) => (
            <Reasoning key={agent.name} agent={agent} open={index < openAtFirst} />
          ))}
        </div>
      )}
      <div>
        <h3>Progress</h3>
        <Tail label="Progress" class="log" rows={story.log} row={line} />
      </div>
    </aside>
  );
}
