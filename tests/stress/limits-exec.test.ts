/** The default limits of docs/exec.md, at their real values. The waits run side by side, for about five minutes. */
import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { nucleus, succeed, temporaryFolder } from "../support/project.ts";

const exec = (script, flags = []) =>
  nucleus(temporaryFolder(), ["exec", ...flags, "--", "bash", "-c", script]).ended;

async function silentServer() {
  const server = createServer((socket) => socket.on("error", () => {}).pipe(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

/** Bash: opens descriptor `$proxy` to the command's proxy. */
const dial = "exec {proxy}<>/dev/tcp/127.0.0.1/$(echo $HTTP_PROXY | cut -d: -f3)";

test("a command has 2,048 MB", async () => {
  const holding = (megabytes) =>
    exec(`dd if=/dev/zero of=/dev/null bs=${megabytes}M count=1 iflag=fullblock`);
  expect((await holding(2000)).status).toBe(0);
  expect((await holding(2100)).status).toBe(137);
});

test("/tmp and /dev/shm each hold half of its memory", async () => {
  const script =
    "for f in /tmp/a /dev/shm/a; do head -c 32M /dev/zero >$f && echo at; echo >>$f || echo over; rm $f; done";
  expect((await exec(script, ["--memory", "64"])).stdout).toBe("at\nover\nat\nover\n");
});

test("a command has 512 tasks, with the three that its sandbox and shell take", async () => {
  const starting = (count) => exec(`for ((n = 0; n < ${count}; n++)); do sleep 100 & done`);
  expect((await starting(509)).status).toBe(0);
  expect(await starting(510)).toMatchObject({ status: 137, stderr: expect.stringContaining("--tasks") });
});

test("the exec op takes 1 GiB of output, and no more", async () => {
  const { value } = await succeed({
    main: async ({ handles: { kernel } }) => {
      const printing = (bytes) => kernel.call("exec", "head", { args: ["-c", String(bytes), "/dev/zero"] });
      return [(await printing(2 ** 30)).stopped ?? null, (await printing(2 ** 30 + 1)).stopped];
    },
  });
  expect(value).toEqual([null, "output"]);
});

test("the proxy holds 2,048 connections, and closes the next", async () => {
  const script = `port=$(echo $HTTP_PROXY | cut -d: -f3); trap '' PIPE
    for ((n = 0; n < 2049; n++)); do last=$proxy; exec {proxy}<>/dev/tcp/127.0.0.1/$port; done
    cat <&$proxy; echo closed; printf 'nonsense\\r\\n\\r\\n' >&$last; head -c 12 <&$last`;
  const { stdout } = await exec(script, ["--net", await silentServer(), "--timeout", "25"]);
  expect(stdout).toBe("closed\nHTTP/1.1 400");
});

test("a shell's line has 120 s, and a silent tunnel 5 minutes", async () => {
  const host = await silentServer();
  const silentFor = async (seconds) => {
    const script = `${dial}; printf 'CONNECT ${host} HTTP/1.1\\r\\n\\r\\n' >&$proxy
      sleep ${seconds}; echo alive >&$proxy; grep -c -m1 alive <&$proxy`;
    return (await exec(script, ["--net", host, "--timeout", "400"])).stdout === "1\n";
  };
  const lines = succeed({
    main: ({ handles: { shell } }) =>
      Promise.all(
        [112, 128].map(async (seconds) => {
          const [name, args] = [`for-${seconds}`, { command: `sleep ${seconds}` }];
          const opened = shell.stream("open", name, {});
          await opened[Symbol.asyncIterator]().next();
          const [ran, sent] = await Promise.all(["run", "send"].map((op) => shell.call(op, name, args)));
          return [ran.status, Boolean(sent.shellEnded)];
        }),
      ),
    services: { shell: { use: "shell" } },
    grants: { shell: { service: "shell", ops: ["run", "open", "send"] } },
  });
  const [{ value }, ...alive] = await Promise.all([lines, silentFor(290), silentFor(310)]);
  expect([...value, alive]).toEqual([
    [0, false],
    [124, true],
    [true, false],
  ]);
});
