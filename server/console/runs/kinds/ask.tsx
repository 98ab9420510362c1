/** An answer, with each claim and its evidence. */
import { graph } from "../../../../runtime/ask/graph.ts";
import type { AnswerStatus, Claim, Evidence, Issue } from "../../../../runtime/ask/types.ts";
import type { RunResult } from "../../../../runtime/hosting/runs/shapes.ts";
import { counted, inert } from "../../../../runtime/text.ts";
import { Badge, type Tone } from "../../ui/index.ts";
import { Markdown } from "../markdown/index.tsx";
import { Fold, Listing, Reasons, Section, Verdict } from "../parts.tsx";
import type { Watched } from "../watch.ts";

const verdicts: Record<AnswerStatus, [Tone, string]> = {
  verified: ["good", "Verified"],
  verified_with_input_ambiguity: ["good", "Verified, but the question is unclear"],
  degraded_delivery: ["warn", "Not verified"],
  failed_without_answer: ["bad", "No answer"],
};
const standings: Record<Claim["standing"], Tone> = {
  supported: "good",
  contradicted: "bad",
  unchecked: "warn",
};
const stages: Record<string, { does: string } | undefined> = graph;

function EvidenceView({ evidence }: { evidence: Evidence }) {
  const { id, tool, arguments: args, kind, verdict, value, note, error } = evidence;
  const given = Object.entries(args).map(
    ([name, one]) => `${name}: ${typeof one === "string" ? inert(one) : JSON.stringify(one)}`,
  );
  return (
    <div class="evidence">
      <p class="meta">
        <span>{id}</span>
        <span>{inert(tool)}</span>
        {kind && <span>{kind}</span>}
        {verdict && <b>{verdict}</b>}
      </p>
      <Listing text={given.join("\n")} />
      {value !== undefined && (
        <p>
          Gives <code>{inert(value)}</code>
        </p>
      )}
      {(error ?? note) && <p class="quiet">{inert(error ?? note ?? "")}</p>}
    </div>
  );
}

const Cited = ({ ids, evidence }: { ids: string[]; evidence: Evidence[] }) => (
  <>{evidence.map((one) => ids.includes(one.id) && <EvidenceView key={one.id} evidence={one} />)}</>
);

const ClaimView = ({ claim, evidence }: { claim: Claim; evidence: Evidence[] }) => (
  <article class="entry claim">
    <header>
      <span class="quiet grow">
        {claim.id}, {claim.kind}
      </span>
      <Badge tone={standings[claim.standing]}>{claim.standing}</Badge>
    </header>
    <Markdown text={claim.quote} />
    {claim.reason && <p class="quiet">{inert(claim.reason)}</p>}
    <Cited ids={claim.evidence} evidence={evidence} />
  </article>
);

const IssueView = ({ issue, evidence }: { issue: Issue; evidence: Evidence[] }) => (
  <article class="entry">
    <header>
      <span class="quiet grow">
        {issue.id}, round {issue.round}, raised by {issue.raisedBy.join(" and ")}
      </span>
      <Badge tone={issue.open ? "warn" : "plain"}>{issue.ruling}</Badge>
    </header>
    {issue.quote && (
      <div class="quoted">
        <Markdown text={issue.quote} />
      </div>
    )}
    <Markdown text={issue.text} />
    {issue.reason && <p class="quiet">{inert(issue.reason)}</p>}
    <Cited ids={issue.evidence} evidence={evidence} />
  </article>
);

function Answered({ result }: { result: RunResult & { kind: "ask" } }) {
  const { status, answer, language, claims, evidence, issues, shortfalls, warnings, rounds } = result;
  const [tone, title] = verdicts[status];
  const supported = claims.filter(({ standing }) => standing === "supported").length;
  const list = (some: Issue[]) => some.map((issue) => <IssueView key={issue.id} {...{ issue, evidence }} />);
  const openOf = (origin: Issue["origin"]) => issues.filter((issue) => issue.open && issue.origin === origin);
  const closed = issues.filter((issue) => !issue.open);
  return (
    <>
      <Verdict {...{ tone, title }}>
        {answer !== undefined && (
          <p>
            Evidence supports {supported} of {counted(claims.length, "claim")}, after{" "}
            {counted(rounds, "round")}.
          </p>
        )}
        <Reasons of={[...shortfalls.map(({ text }) => text), ...warnings]} />
      </Verdict>
      {answer !== undefined && (
        <Section title="Answer">
          <div lang={language}>
            <Markdown text={answer} />
          </div>
        </Section>
      )}
      {openOf("input").length > 0 && (
        <Section title="Unclear in the question">{list(openOf("input"))}</Section>
      )}
      {openOf("model").length > 0 && <Section title="Open issues">{list(openOf("model"))}</Section>}
      {claims.length > 0 && (
        <Section title="Claims" about="each with what the tools found">
          {claims.map((claim) => (
            <ClaimView key={claim.id} {...{ claim, evidence }} />
          ))}
        </Section>
      )}
      {closed.length > 0 && (
        <Fold summary={`${counted(closed.length, "issue")} repaired or dismissed`}>
          {() => <div class="stack">{list(closed)}</div>}
        </Fold>
      )}
    </>
  );
}

export function Ask({ run, story }: Watched) {
  if (run.result?.kind === "ask") return <Answered result={run.result} />;
  return (
    <>
      <Section title="Stages">
        <ol class="stages">
          {story.stages.map(({ stage, round, outcome }) => (
            <li>
              <b>
                {stage.replace("_", " ")}
                {round > 1 && `, round ${round}`}
              </b>
              <span class="quiet grow">{stages[stage]?.does}</span>
              {outcome ?? (run.status === "running" && <span class="working">working</span>)}
            </li>
          ))}
        </ol>
      </Section>
      {story.evidence.length > 0 && (
        <Section title="Evidence so far">
          {story.evidence.map((evidence) => (
            <EvidenceView evidence={evidence} />
          ))}
        </Section>
      )}
    </>
  );
}
