/** Who is doing what in a team, and what they tell each other. */
import type { ComponentChildren } from "preact";
import { describeCall } from "../../../../runtime/chat/names.ts";
import type { TeamStatus } from "../../../../runtime/team/types.ts";
import { clipped, inert } from "../../../../runtime/text.ts";
import { clock, compact } from "../../format.ts";
import { Meter } from "../../ui/index.ts";
import { Line, Markdown } from "../markdown/index.tsx";
import { Listing, Section } from "../parts.tsx";
import type { Story } from "../story/index.ts";
import { Tail } from "../tail.tsx";

export function Seats({ team, live }: { team: Pick<TeamStatus, "stage" | "seats">; live: boolean }) {
  return (
    <Section title="Team" about={live && inert(team.stage)}>
      <ul class="seats">
        {team.seats.map(({ name, state, purpose, call, spent, tokensLeft }) => (
          <li key={name}>
            <b>{inert(name)}</b>
            <div>
              <Line text={clipped(purpose, 400)} />
              {live && (
                <p class={state === "working" ? "working" : "meta"}>
                  {state === "working" && call ? describeCall({ id: "", ...call }) : state}
                </p>
              )}
            </div>
            <div class="meta">
              {compact(spent)} tokens
              {live && tokensLeft !== undefined && (
                <Meter label={`Tokens of ${name}`} value={spent} max={spent + tokensLeft} />
              )}
            </div>
          </li>
        ))}
      </ul>
    </Section>
  );
}

/** News of the board quotes a member as JSON, whose doubled backslashes would break its formulas. */
function unquoted(text: string): string {
  const [, lead, quote] = /^((?:Its direction|(?:Entry|Report) \d+[^:]*): )(".*")$/s.exec(text) ?? [];
  try {
    return quote ? lead + JSON.parse(quote) : text;
  } catch {
    return text;
  }
}

const post = (event: Story["posts"][number], index: number) => (
  <article key={index} class={event.type === "message" ? "said" : undefined}>
    <p class="meta">
      <b>{inert(event.type === "post" ? event.post.from : event.by)}</b>
      <span>{event.type === "post" ? event.post.type : "to the coordinator"}</span>
      <span>{clock(event.elapsed_seconds)}</span>
    </p>
    {/* The runtime's posts quote commands and their output, which Markdown would change. */}
    {event.type === "post" && event.post.from === "nucleus" ? (
      <Listing text={event.post.text} />
    ) : (
      <Markdown text={event.type === "post" ? unquoted(event.post.text) : event.text} />
    )}
  </article>
);

export function Channel({ story: { posts }, children }: { story: Story; children?: ComponentChildren }) {
  if (posts.length === 0 && !children) return null;
  return (
    <Section title="Channel">
      {posts.length > 0 && <Tail label="Posts" class="channel" rows={posts} row={post} />}
      {children}
    </Section>
  );
}
