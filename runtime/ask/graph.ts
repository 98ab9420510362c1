/** The protocol. `walk` runs this object, and `nucleus ask --graph` prints it. */

export const limits = {
  rounds: 6,
  /** Rounds in which one issue is upheld, before repairing stops. */
  recurrences: 3,
  questionLength: 20_000,
  claims: 80,
  issuesEach: 12,
  /** Replies of one reasoning agent. */
  turns: 16,
  requestsAtOnce: 4,
} as const;

/** A reasoning agent is a process that holds the model and `calculate`. A structured one is an isolate that holds the model. */
export const agents = {
  router: "structured",
  "solver-a": "reasoning",
  "solver-b": "reasoning",
  synthesiser: "reasoning",
  extractor: "structured",
  planner: "structured",
  "call-reviewer": "structured",
  "physics-reviewer": "structured",
  "teaching-reviewer": "structured",
  adjudicator: "structured",
  repairer: "reasoning",
} as const;

export type AgentName = keyof typeof agents;

interface Node {
  does: string;
  /** No other can be started during the stage. */
  agents: readonly AgentName[];
  /** By the stage's outcome. */
  next: Record<string, string>;
}

export const first = "route";
export const last = "deliver";

export const graph = {
  route: {
    does: "Decides how many solvers the question gets.",
    agents: ["router"],
    next: { simple: "solve", "deep or risky": "solve_twice" },
  },
  solve: {
    does: "One solver answers.",
    agents: ["solver-a", "call-reviewer"],
    next: { answered: "extract", "no answer": last },
  },
  solve_twice: {
    does: "Two solvers answer side by side, and neither can see the other.",
    agents: ["solver-a", "solver-b", "call-reviewer"],
    next: { "two answers": "synthesise", "one answer": "extract", "no answer": last },
  },
  synthesise: {
    does: "Makes one answer of the two.",
    agents: ["synthesiser", "call-reviewer"],
    next: { done: "extract" },
  },
  extract: {
    does: "Lists the claims, each with its quote. Code adds each equation and number that was left out.",
    agents: ["extractor"],
    next: { done: "plan" },
  },
  plan: {
    does: "Plans a tool call for each claim, or gives the reason there is none.",
    agents: ["planner"],
    next: { done: "check" },
  },
  check: {
    does: "Reviews each call for domain and faithful arguments, and runs those that pass.",
    agents: ["call-reviewer"],
    next: { done: "review", "faulty calls, for the first time in the round": "plan" },
  },
  review: {
    does: "Raises issues of form and physics, and of requirements and teaching. A contradicted claim raises one by itself.",
    agents: ["physics-reviewer", "teaching-reviewer"],
    next: { issues: "adjudicate", "no issue": last },
  },
  adjudicate: {
    does: "Judges each issue once, apart from the others.",
    agents: ["adjudicator"],
    next: {
      upheld: "repair",
      "nothing to repair": last,
      "an issue keeps coming back": last,
      "the last round": last,
    },
  },
  repair: {
    does: "Rewrites the answer for the issues that were upheld.",
    agents: ["repairer", "call-reviewer"],
    next: { repaired: "extract", "no new answer": last },
  },
} as const satisfies Record<string, Node>;

export type StageName = keyof typeof graph;
export type OutcomeOf<Stage extends StageName> = keyof (typeof graph)[Stage]["next"];

export const nodeOf = (stage: StageName): Node => graph[stage];

export const describeGraph = () => ({
  first,
  last,
  stages: Object.entries(graph).map(([name, node]: [string, Node]) => ({
    ...{ name, ...node },
    agents: node.agents.map((agent) => ({ name: agent, mode: agents[agent] })),
  })),
});
