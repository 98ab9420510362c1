import * as z from "zod";
import { failureOf, NucleusError } from "../../../sdk/errors.ts";
import type { Handle } from "../../../sdk/types.ts";
import { shellLimits } from "../../../services/shell/interface.ts";
import type { Access } from "../access.ts";
import { beginLasting, type Tools, tool } from "./tool.ts";

const ranSchema = z.object({
  status: z.int().optional(),
  stdout: z.string().optional(),
  stderr: z.string().optional(),
  job: z.string().optional(),
  state: z.string().optional(),
  stopped: z.string().optional(),
});

type Ran = z.infer<typeof ranSchema> & {
  shellEnded?: boolean;
  shellIsNew?: boolean;
  reason?: string;
  movedAside?: { path: string }[];
};

const newShell =
  "The earlier shell has ended. The new one starts in the project's folder, without its variables.";

const seconds = z.number().positive().max(86_400).optional();
const inMs = (timeout?: number) => (timeout ? Math.ceil(timeout * 1000) : shellLimits.timeMs);

/** What the sandbox's refusals look like from inside a command. */
const hints: [RegExp, string][] = [
  [/: command not found/, 'A program outside /usr needs "toolchains" in the settings.'],
  [/Read-only file system|EROFS/, 'A path is read-only here: the missing grant is "write" on it.'],
  [
    /Network is unreachable|not resolve host|failure in name resolution|EAI_AGAIN|tunnel failed, response 403|code 403 from proxy|Proxy response \(403\)|Missing grant: host/,
    'Commands reach only granted hosts, through HTTP_PROXY: the missing grant is "host" on it.',
  ],
];

function render({
  status,
  stdout = "",
  stderr = "",
  job,
  state,
  stopped,
  reason,
  shellEnded,
  shellIsNew,
  movedAside = [],
}: Ran) {
  const notes = [
    job && `Job ${job}: ${state}${reason ? ` (${reason})` : ""}.`,
    status !== undefined && `Exit status ${status}.`,
    stopped &&
      (stopped === "mask" ? "It was ended, as a hidden path changed." : `It went over its ${stopped} limit.`),
    shellIsNew && newShell,
    shellEnded && "The shell has ended, and the next command starts in a new one.",
    ...movedAside.map(({ path }) => `It may not create ${path}, which was taken away.`),
    ...hints.map(([sign, hint]) => sign.test(status ? stdout + stderr : stderr) && hint),
  ];
  const streams = [stdout.trimEnd(), stderr && `[stderr]\n${stderr.trimEnd()}`];
  return [...streams, `[${notes.filter(Boolean).join(" ")}]`].filter(Boolean).join("\n");
}

/** If the agent may, its jobs go on under the front. One that cannot be moved ends with the agent. */
export async function detachJobs({ jobs, ofKind }: Access): Promise<void> {
  if (ofKind("detach").length > 0) await Promise.allSettled([...jobs].map((job) => job.detach()));
}

export function shellTools(access: Access): Tools {
  let lasting: { name: string; mounted: string; close(): void } | undefined;
  let made = 0;
  /** What a shell held that the model still counts on. */
  let counted: "folder" | "variables" | undefined;

  const network = () =>
    access.ofKind("web").filter(({ ops }) => ops.includes("connect") || ops.includes("request"));
  const lent = () => [...access.files(), ...network()];
  const loans = () => Object.fromEntries(lent().map((handle) => [handle.name, handle]));
  const isRooted = () => access.files().some(({ service }) => access.roots[service] === access.project);
  const where = () => ({
    cwd: isRooted() || access.locate(".", "list").allowed ? access.project : undefined,
  });

  const begin = (shell: Handle, op: string, name: string, args: object, turn?: AbortSignal) =>
    beginLasting(
      (signal) => shell.stream(op, name, { ...args, ...where() }, { lend: loans(), signal }),
      turn,
    );

  async function send(shell: Handle, command: string, timeMs: number, signal?: AbortSignal): Promise<Ran> {
    // Its mounts and hosts are fixed when it starts, so a new grant or a lost mount needs a new shell.
    const mounted = [...[shell, ...lent()].map(({ handle }) => handle), access.replacements()].join();
    const lost = lasting?.mounted === mounted ? undefined : counted;
    if (lasting?.mounted !== mounted) {
      lasting?.close();
      [lasting, counted] = [undefined, undefined];
      // A command that was meant for one folder must not run in another.
      if (lost === "folder") throw new NucleusError("failed", `${newShell} This was not run: send it again.`);
      const name = `shell-${++made}`;
      const { close, call } = await begin(shell, "open", name, {}, signal);
      const opened = { name, mounted, close };
      const forget = () => {
        if (lasting === opened) lasting = undefined;
      };
      lasting = opened;
      call.result.then(forget, forget);
    }
    const { name } = lasting as { name: string };
    counted = /\b(cd|pushd)\b/.test(command) ? "folder" : (counted ?? "variables");
    try {
      const ran = await shell.call<Ran>("send", name, { command, timeMs }, { signal });
      if (ran.shellEnded) [lasting, counted] = [undefined, undefined];
      return lost ? { ...ran, shellIsNew: true } : ran;
    } catch (error) {
      if (failureOf(error).code !== "invalid") {
        lasting?.close();
        lasting = undefined;
      }
      throw error;
    }
  }

  let queue: Promise<unknown> = Promise.resolve();

  function execute(shell: Handle, command: string, timeMs: number, signal?: AbortSignal): Promise<Ran> {
    // An approval covers one whole command, which a lasting shell cannot give.
    if ([shell, ...lent()].some(({ ask }) => ask.length > 0))
      return shell.call(
        "run",
        "line",
        { command, limits: { timeMs }, ...where() },
        { lend: loans(), signal },
      );
    const sent = queue.then(() => send(shell, command, timeMs, signal));
    queue = sent.catch(() => {});
    return sent;
  }

  return {
    exec: tool({
      description:
        "Runs a command in bash, with no network but the granted hosts. The shell keeps its folder and variables. A background job starts in the project's folder.",
      input: z.strictObject({
        command: z.string().min(1),
        timeout: seconds.describe("In seconds. The default is 120."),
        background: z.boolean().optional().describe("Starts it as a job, and returns at once."),
      }),
      output: ranSchema,
      run: ({ command, timeout, background }, { signal }) =>
        access.using("shell", async (shell): Promise<Ran> => {
          if (!background) return execute(shell, command, inMs(timeout), signal);
          const job = `job-${++made}`;
          const limits = timeout && { timeMs: inMs(timeout) };
          const { call } = await begin(shell, "start", job, { command, limits }, signal);
          const forget = () => access.jobs.delete(call);
          access.jobs.add(call);
          call.result.then(forget, forget);
          return { job, state: "running" };
        }),
      render,
    }),

    job: tool({
      description: "Gives a background job's output so far, waits for it, or stops it.",
      input: z.strictObject({
        action: z.enum(["output", "wait", "stop"]),
        job: z.string().min(1),
        timeout: seconds.describe("How long to wait, in seconds."),
      }),
      output: ranSchema,
      run: ({ action, job, timeout }, { signal }) =>
        access.using("shell", async (shell): Promise<Ran> => {
          if (action === "stop") await shell.call("stop", job, {}, { signal });
          const [op, args] = action === "wait" ? [action, { timeMs: inMs(timeout) }] : ["output", {}];
          return { job, ...(await shell.call<Ran>(op, job, args, { signal })) };
        }),
      render,
    }),
  };
}
