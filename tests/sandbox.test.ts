import { execFileSync } from "node:child_process";
import { chmodSync, closeSync, existsSync, openSync, readdirSync, readlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { requireBubblewrap } from "../runtime/host.ts";
import { descendantsOf, isRunning } from "./support/processes.ts";
import {
  cli,
  eventually,
  isolations,
  launch,
  nucleus,
  project,
  repository,
  succeed,
  temporaryFolder,
  writeFiles,
} from "./support/project.ts";
import { readRecords, readSeal, signatureHolds } from "./support/records.ts";

test("a process has no environment, files, network, privileges or descriptors of the host's", async () => {
  const inherited = openSync(cli, "r");
  const stdio = ["ignore", "pipe", "pipe", ...Array(37).fill("ignore"), inherited];
  const { value } = await succeed(
    {
      args: { hostFiles: [cli, "/etc/passwd", "/home", "/sys", "/run"] },
      main: async ({ args }) => {
        const fs = process.getBuiltinModule("node:fs");
        const attempt = (action) => codeOf((async () => action())());
        const status = fs.readFileSync("/proc/self/status", "utf8");
        const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
        const targets = fs
          .readdirSync("/proc/self/fd")
          .flatMap((fd) =>
            fs.existsSync(`/proc/self/fd/${fd}`) ? fs.readlinkSync(`/proc/self/fd/${fd}`) : [],
          );
        const writes = ["/x", "/usr/x", "/dev/x", "/nucleus/guest.cjs", "/tmp/x"];
        return {
          env: process.env,
          leaked: pids.some((pid) => fs.readFileSync(`/proc/${pid}/environ`, "utf8").includes("HOST_SECRET")),
          pids,
          visible: args.hostFiles.filter((path) => fs.existsSync(path)),
          interfaces: Object.keys(process.getBuiltinModule("node:os").networkInterfaces()),
          status: status
            .match(/^(Cap(Eff|Prm)|NoNewPrivs|Seccomp):.*/gm)
            .map((line) => line.replace(/\s+0*(?=\d)/, " ")),
          // The first 32 alone, as some builds of bubblewrap leave the newest in this set.
          bounding: /^CapBnd:.*(\w{8})$/m.exec(status)[1],
          files: targets.filter((target) => target.startsWith("/") && target !== "/dev/null"),
          writes: await Promise.all(writes.map((path) => attempt(() => fs.writeFileSync(path, "")))),
          sysctl: await attempt(() => fs.accessSync("/proc/sys/kernel/core_pattern", fs.constants.W_OK)),
          deviceMode: await attempt(() => fs.chmodSync("/dev/null", fs.statSync("/dev/null").mode & 0o777)),
          hostDevices: ["/proc/1/fd/0", "/proc/self/fd/0", "/proc/self/fd/40"].filter(
            (path) => fs.existsSync(path) && !fs.statSync(path).isSocket(),
          ),
          setuid: [
            await attempt(() => fs.chmodSync("/tmp/x", 0o4755)),
            await attempt(() => fs.openSync("/tmp/y", "w", 0o2755)),
          ],
          bigFile: await attempt(() => fs.writeFileSync("/tmp/big", Buffer.alloc(65 << 20))),
          nested: process
            .getBuiltinModule("node:child_process")
            .spawnSync("/usr/bin/unshare", ["-U", "/bin/true"]).status,
        };
      },
    },
    { env: { HOST_SECRET: "1" }, stdio },
  );
  closeSync(inherited);
  expect(value).toEqual({
    env: {},
    leaked: false,
    pids: ["1", "2"],
    visible: [],
    interfaces: ["lo"],
    status: ["CapPrm: 0", "CapEff: 0", "NoNewPrivs: 1", "Seccomp: 2"],
    bounding: "00000000",
    files: [],
    writes: ["EROFS", "EROFS", "EROFS", "EROFS", "ok"],
    sysctl: expect.stringMatching(/EROFS|EACCES/),
    deviceMode: expect.stringMatching(/EROFS|EPERM/),
    hostDevices: [],
    setuid: ["EPERM", "EPERM"],
    bigFile: "ENOSPC",
    nested: 1,
  });
});

test("a process has namespaces, a session, a user and a host name of its own", async () => {
  const links = ["ipc", "mnt", "net", "pid", "user", "uts"].map((kind) => `/proc/self/ns/${kind}`);
  const { value } = await succeed({
    args: { hosts: links.map((link) => [link, readlinkSync(link)]) },
    main: async ({ args }) => {
      const fs = process.getBuiltinModule("node:fs");
      return {
        shared: args.hosts.filter(([link, host]) => fs.readlinkSync(link) === host),
        // A session that began outside the sandbox shows as 0.
        ownSession: !/^NSsid:.*\s0$/m.test(fs.readFileSync("/proc/self/status", "utf8")),
        ids: [process.getuid(), process.getgid()],
        host: process.getBuiltinModule("node:os").hostname(),
      };
    },
  });
  expect(value).toEqual({ shared: [], ownSession: true, ids: [65534, 65534], host: "nucleus" });
});

/** Runs a command through a script that stands where bubblewrap would, as some distributions' packages have. */
function execWrapped(script, files, ...argv) {
  const folder = temporaryFolder();
  writeFiles(folder, {
    ...files,
    bwrap: `#!/bin/sh\n${script(folder)}\nexec "${requireBubblewrap()}" "$@"\n`,
  });
  chmodSync(join(folder, "bwrap"), 0o755);
  return nucleus(folder, ["exec", "--", ...argv], { env: { NUCLEUS_BWRAP: join(folder, "bwrap") } }).ended;
}

test("a command gets none of bubblewrap's own variables", async () => {
  const { status, stdout } = await execWrapped(() => "export OF_THE_WRAPPER=1", {}, "env");
  expect([status, stdout]).toEqual([0, expect.stringContaining("HOME=/tmp")]);
  expect(stdout).not.toContain("OF_THE_WRAPPER");
});

test("a command can make no user namespace, even where the seccomp filter allows it", async () => {
  const allowAll = Buffer.from("060000000000ff7f", "hex");
  const swapFilter = (folder) => `exec 6<"${folder}/allowAll"`;
  const { status, stderr } = await execWrapped(swapFilter, { allowAll }, "unshare", "--user", "true");
  // The filter would say "not permitted". This is how Linux says that the limit on namespaces is reached.
  expect([status, stderr]).toEqual([1, expect.stringContaining("No space left on device")]);
});

async function busyRun() {
  const spin = async () => {
    console.log("spinning");
    for (const until = Date.now() + 80_000; Date.now() < until; );
  };
  const made = project({
    grants: { work: { service: "fs", ops: ["list"] } },
    programs: Object.fromEntries(isolations.map((isolation) => [isolation, { code: spin, isolation }])),
    main: async ({ spawn, handles }) => {
      process.getBuiltinModule("node:child_process").spawn("/usr/bin/setsid", ["/bin/sleep", "80"]);
      await handles.work.call("list");
      await Promise.all([spawn("process"), spawn("isolate")]);
      await sleep(80_000);
    },
  });
  const started = made.start();
  await eventually(() => expect(started.output.stderr.match(/spinning/g)).toHaveLength(2));
  const pids = descendantsOf(started.child.pid);
  expect(pids.length).toBeGreaterThanOrEqual(4 * 3 + 1);
  return { ...made, started, pids };
}

test.each(["SIGINT", "SIGTERM"])("%s seals the run and ends every process", async (signal) => {
  const { started, finish, pids } = await busyRun();
  started.child.kill(signal);
  const { status, report, find } = await finish(started);
  expect([status, report.state]).toEqual([1, "interrupted"]);
  expect(find("exit", { process: "main" })).toMatchObject([{ by: signal, code: "cancelled" }]);
  expect(pids.filter(isRunning)).toEqual([]);
});

test("SIGKILL of the kernel leaves no process and no mount point, and a checkpoint of what was recorded", async () => {
  const { started, pids, folder, out } = await busyRun();
  await eventually(() => expect(readSeal(out).transcripts).toHaveLength(4));
  started.child.kill("SIGKILL");
  await eventually(() => expect(pids.filter(isRunning)).toEqual([]));
  expect(readdirSync(join(folder, "data"))).toEqual([]);
  expect(readSeal(out)).toMatchObject({ state: "running", seq: readRecords(out).length });
  expect(signatureHolds(readSeal(out))).toBe(true);
});

describe("where bubblewrap cannot confine", () => {
  test.each([
    [
      "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted",
      /loopback interface.*profile nucleus-bwrap "BWRAP"/s,
    ],
    [
      "bwrap: setting up uid map: Permission denied",
      /uid map.*apparmor_parser.*profile nucleus-bwrap "BWRAP"/s,
    ],
    [
      "bwrap: Can't mount proc on /newroot/proc: Operation not permitted",
      /container.*systempaths=unconfined/s,
    ],
    ["bwrap: No permissions to create new namespace", /max_user_namespaces/],
    ["bwrap: Unknown option --disable-userns", /too old/],
  ])("%s gets its own cure, and nothing runs", async (complaint, cure) => {
    const { folder, start } = project({ main: async () => console.log("I ran") });
    const bwrap = join(folder, "bwrap");
    writeFiles(folder, { bwrap: `#!/bin/sh\necho "${complaint}" >&2\nexit 1\n` });
    chmodSync(bwrap, 0o755);
    const options = { env: { NUCLEUS_BWRAP: bwrap } };
    const run = await start(options).ended;
    const doctor = await nucleus(folder, ["doctor"], options).ended;
    const exec = await nucleus(folder, ["exec", "--", "echo", "I ran"], options).ended;
    expect([run.status, doctor.status, exec.status, exec.stdout]).toEqual([2, 2, 2, ""]);
    expect(run.stderr).not.toContain("I ran");
    for (const text of [run.stderr, doctor.stdout, exec.stderr])
      expect(text.replaceAll(bwrap, "BWRAP")).toMatch(cure);
  });
});

test("doctor passes on this host", async () => {
  const { status, stdout } = await nucleus(temporaryFolder(), ["doctor", "--json"]).ended;
  expect(JSON.parse(stdout).checks.filter((check) => check.status === "failed")).toEqual([]);
  expect(status).toBe(0);
});

test("the slice and a command run for an ordinary user", async () => {
  const home = temporaryFolder();
  const isRoot = process.getuid() === 0;
  const copy = (from, to) =>
    execFileSync("sh", ["-c", 'mkdir -p "$(dirname "$2")"; cp -RL "$1" "$2"', "sh", from, join(home, to)]);
  // Root's own folders are closed to others, so the tools are copied out with the libraries beside them.
  function reachable(tool, name) {
    if (!isRoot || tool.startsWith("/usr/")) return tool;
    const beside = join(dirname(tool), "../lib");
    const libraries = execFileSync("ldd", [tool], { encoding: "utf8" }).match(/(?<==> )\/.*(?= \()/g) ?? [];
    for (const library of libraries.map((path) => join(path)).filter((path) => path.startsWith(beside))) {
      copy(library, join(name, "lib", library.slice(beside.length)));
    }
    copy(tool, join(name, "bin", name));
    return join(home, name, "bin", name);
  }
  const parts = [
    "dist",
    "package.json",
    ...["prebuilds", "package.json"].map((part) => `node_modules/isolated-vm/${part}`),
    "node_modules/node-gyp-build",
  ];
  for (const part of parts) copy(join(repository, part), join("package", part));
  const [node, bwrap] = [reachable(process.execPath, "node"), reachable(requireBubblewrap(), "bwrap")];
  await nucleus(home, ["init", "--example", "slice", "slice"]).ended;
  if (isRoot) execFileSync("chown", ["-R", "65534:65534", home]);

  const asUser = (...args) =>
    launch(node, ["package/dist/cli.cjs", ...args], {
      cwd: home,
      env: { HOME: home, XDG_STATE_HOME: "", NUCLEUS_BWRAP: bwrap, OPENSSL_CONF: "/dev/null" },
      ...(isRoot ? { uid: 65534, gid: 65534 } : {}),
    }).ended;
  const { status, stderr } = await asUser("run", "slice/config.json");
  expect(status, stderr).toBe(0);
  expect(existsSync(join(home, "slice/data/work/report.txt"))).toBe(true);
  const command = [
    "exec",
    "--write",
    "slice",
    "--except",
    "slice/new/key",
    "--",
    "sh",
    "-c",
    "cd slice; mkdir new; echo x >new/key; chmod 0 new",
  ];
  expect((await asUser(...command)).stderr).toContain("may not create slice/new/key");
  expect(readdirSync(join(home, "slice/new"))).toEqual([]);
  expect(existsSync(join(home, ".local/state/nucleus/keys/seal.key"))).toBe(true);
});
