/** `board_register`. Code turns away what repeats a direction's words, and the model what repeats its idea. */
import * as z from "zod";
import { failureOf, NucleusError } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/types.ts";
import type { Completion } from "../../services/model/interface.ts";
import { teamTool } from "../team/tools.ts";
import { clipped } from "../text.ts";
import { type Context, prompt } from "./context.ts";
import { repeated } from "./likeness.ts";
import { type Member, membersOf } from "./state.ts";

export const mostRefusals = 6;

export function directionTools({ state, save, team, host }: Context) {
  const refusals = new Map<string, number>();
  let queue: Promise<unknown> = Promise.resolve();

  /** The member's own loan pays for it. The answer can only name a direction that is taken. */
  async function sameIdea(direction: string, taken: Member[], { lent, signal }: CallContext) {
    const answer = z.strictObject({ sameAs: z.enum(["none", ...taken.map(({ name }) => name)]) });
    const text = prompt("same-direction", {
      problem: clipped(state.setup.problem.text, 2000),
      taken: JSON.stringify(
        Object.fromEntries(taken.map((member) => [member.name, member.direction])),
        null,
        1,
      ),
      direction: JSON.stringify(direction),
    });
    const request = {
      messages: [{ role: "user", text }],
      schema: z.toJSONSchema(answer),
      thinking: false,
      maxOutputTokens: 256,
    };
    const completion = await lent.model?.call<Completion>("complete", host.plan.brief.model, request, {
      signal,
    });
    const { sameAs } = answer.parse(completion?.json);
    return taken.find(({ name }) => name === sameAs);
  }

  async function register(direction: string, from: string, call: CallContext) {
    call.signal.throwIfAborted();
    const member = membersOf(state).find(({ name }) => name === from) as Member;
    if (member.direction !== undefined) throw new NucleusError("exists", "you have a direction already");
    const taken = membersOf(state).filter((other) => other.direction !== undefined);
    const byWords = repeated(
      direction,
      taken.map((other) => other.direction ?? ""),
      state.setup.problem.text,
    );
    let twin = taken[byWords ?? -1];
    if (!twin && taken.length > 0)
      twin = await sameIdea(direction, taken, call).catch((error) => {
        call.signal.throwIfAborted();
        team.notice(`the direction of ${from} was compared by its words alone: ${failureOf(error).message}`);
        return undefined;
      });
    if (!twin) {
      save("seats", Object.assign(member, { direction }));
      team.seatNamed(from).purpose = direction;
      team.channel.relay(from, "progress", `Its direction: ${JSON.stringify(direction)}`);
      return { text: "Registered.", ends: true };
    }
    refusals.set(from, (refusals.get(from) ?? 0) + 1);
    team.notice(`the direction of ${from} repeats that of ${twin.name}, and is turned away`);
    const others = JSON.stringify(taken.map((other) => other.direction));
    return {
      text: `Turned away: that is the direction of ${twin.name}. Choose a different method. These are taken: ${others}`,
      ends: isOutOfTries(from),
    };
  }

  const isOutOfTries = (name: string) => (refusals.get(name) ?? 0) >= mostRefusals;

  const board_register = teamTool({
    description:
      "Registers your direction: the method that you will try. One that repeats another's is turned away.",
    input: z.strictObject({ direction: z.string().trim().min(1).max(600) }),
    lends: ["model"],
    // One at a time, or two members could both be the first.
    run({ direction }, from, call) {
      const turn = queue.then(() => register(direction, from, call));
      queue = turn.catch(() => {});
      return turn;
    },
  });
  return { tools: { board_register }, isOutOfTries };
}
