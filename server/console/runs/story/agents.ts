/** What each agent thinks, apart from every other. */
import { describeCall, isMain } from "../../../../runtime/chat/names.ts";
import type { RunEvent } from "../../../../runtime/hosting/runs/shapes.ts";
import { agentName } from "./log.ts";

export interface Passage {
  type: "reasoning" | "text" | "call";
  pieces: string[];
}

export interface Agent {
  name: string;
  working: boolean;
  passages: Passage[];
  /** Where the reply that is still arriving begins. */
  replyAt: number;
}

export function createAgents() {
  const byName = new Map<string, Agent>();

  function named(path: string): Agent {
    const name = agentName(path);
    const agent = byName.get(name) ?? { name, working: true, passages: [], replyAt: 0 };
    byName.set(name, agent);
    return agent;
  }

  function write(agent: Agent, type: Passage["type"], text: string): void {
    // The scan for secrets holds a stream's end back, so the last of the reasoning may come after the text.
    const begun = agent.passages.slice(agent.replyAt).find((passage) => passage.type === type);
    if (begun) begun.pieces.push(text);
    else agent.passages.push({ type, pieces: [text] });
    agent.working = true;
  }

  function close(agent: Agent, working: boolean): void {
    Object.assign(agent, { working, replyAt: agent.passages.length });
  }

  return {
    list: (): Agent[] => [...byName.values()],
    add(event: RunEvent): void {
      switch (event.type) {
        case "reasoning":
        case "text":
          // A conversation shows its own agent's replies and calls.
          if (event.type === "text" && isMain(event.agent)) return;
          return write(named(event.agent), event.type, event.text);
        case "tool_call":
          if (!isMain(event.agent)) write(named(event.agent), "call", describeCall(event));
          return close(named(event.agent), true);
        case "retry":
          return void named(event.agent).passages.splice(named(event.agent).replyAt);
        case "agent":
        case "user":
        case "assistant":
          return close(named(event.agent), true);
        case "agent_ended":
        case "ended":
          return close(named(event.agent), false);
        case "status":
          if (event.status !== "running") for (const agent of byName.values()) close(agent, false);
      }
    },
  };
}
