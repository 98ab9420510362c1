/** An exploration. A later attempt goes on with it, by its id. */
import { once } from "node:events";
import * as z from "zod";
import { SetupError } from "../../../errors.ts";
import { reviewExploration, startUltramath } from "../../../ultramath/index.ts";
import { reportText } from "../../../ultramath/report.ts";
import { acceptedIn, type State } from "../../../ultramath/state.ts";
import { openStore } from "../../../ultramath/store.ts";
import type { Outcome, Running, UltramathOptions } from "../../../ultramath/types.ts";
import { fileIn, readLeanIn } from "../input.ts";
import { keptMark } from "../kept.ts";
import type { Ending, Job, Work } from "../work.ts";

const bookmarkSchema = z.object({ exploration: z.string() }).nullish();

function stored(state: string, id: string): State {
  using store = openStore(state, false);
  return store.load(id).state;
}

function wanted(job: Job<"ultramath">): UltramathOptions {
  const { problem, file, statement, members } = job.request;
  if ((problem === undefined) === (file === undefined))
    throw new SetupError('give either "problem" or "file".');
  return {
    members,
    problem: file === undefined ? { text: problem } : { file: fileIn(job, file) },
    statement: statement === undefined ? undefined : { file: statement, text: readLeanIn(job, statement) },
  };
}

function workOn(state: Readonly<State>, outcome: Promise<Outcome>, running?: Running): Work {
  const { setup, entries, reports } = state;
  return {
    title: setup.problem.text,
    view: () => ({ kind: "ultramath", team: running?.status(), entries, reports, target: setup.target }),
    done: outcome.then(
      ({ out: _out, report: _report, ...result }): Ending => ({
        how:
          result.stop === "cancelled"
            ? "stopped"
            : result.stop === "unfinished" && !result.ok
              ? "failed"
              : undefined,
        ok: result.ok,
        error: result.error,
        // Not from the file, which members and agents can replace.
        result: { kind: "ultramath", ...result, markdown: reportText(state) },
      }),
    ),
  };
}

/** Its one call may be refused, and it ends as it stands either way. */
function confirming({ options, places, signal }: Job<"ultramath">, earlier: State): Work {
  const resume = earlier.setup.id;
  const called = Promise.withResolvers<unknown>();
  const outcome = Promise.race([called.promise, signal.aborted || once(signal, "abort")]).then(() => {
    earlier.setup.target = stored(places.state, resume).setup.target;
    return reviewExploration({ ...options, resume });
  });
  const work = workOn(earlier, outcome);
  return {
    ...work,
    done: work.done.then(({ ok, result }) => ({ ok, result })),
    async confirm({ entry, by }) {
      try {
        await reviewExploration({ ...options, resume, person: by }, entry);
      } finally {
        // Later than the reply, which must not follow the attempt's end.
        setImmediate(called.resolve, undefined);
      }
    },
  };
}

export async function start(job: Job<"ultramath">): Promise<Work> {
  const { options, signal } = job;
  const resume = bookmarkSchema.parse(job.bookmark)?.exploration;
  const earlier = resume === undefined ? undefined : stored(job.places.state, resume);
  if (earlier && job.only) return confirming(job, earlier);
  if (earlier && acceptedIn(earlier)) return workOn(earlier, reviewExploration({ ...options, resume }));

  const spent = earlier?.seats.reduce((sum, seat) => sum + seat.spent, 0) ?? 0;
  const running = await startUltramath({
    ...{ ...options, onEvent: job.emit, maxTokens: spent + job.allowance },
    ...(earlier ? { resume } : wanted(job)),
  });
  job.setBookmark({ exploration: running.id });
  if (signal.aborted) running.stop();
  signal.addEventListener("abort", running.stop);
  return {
    ...workOn(running.state, running.done, running),
    message({ id, text, again }) {
      const [mark, { posts }] = [keptMark(job, id), running.state];
      const since = again ? mark.read() : undefined;
      if (since === undefined) mark.write(posts.length);
      else if (posts.slice(since).some((post) => post.from === "person" && post.text === text.toWellFormed()))
        return;
      running.tell(text, "person");
    },
    confirm: ({ entry, by }) => running.confirm(entry, by),
  };
}
