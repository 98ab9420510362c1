import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { limitsSchema, serverConfigSchema } from "../runtime/hosting/config.ts";
import { prerequisite, replaced, shipped } from "./support/deploy.ts";
import { repository, temporaryFolder, writeFiles } from "./support/project.ts";

/** Runs a checker on `text`, saved as `name`. */
function check(program, args, name, text) {
  const folder = temporaryFolder();
  writeFiles(folder, { [name]: text });
  const { status, stdout, stderr } = spawnSync(program, [...args, join(folder, name)], { encoding: "utf8" });
  return { status, said: stdout + stderr };
}

describe("the unit", () => {
  const unit = shipped("nucleus.service");
  const valuesOf = (key) =>
    Array.from(unit.matchAll(new RegExp(`^${key}=(.*)$`, "gm")), ([, value]) => value);
  const analyze = (args, text) =>
    check(prerequisite("systemd-analyze", "systemd"), args, "nucleus.service", text);

  test("passes systemd-analyze verify without a remark, which a misspelt key does not", () => {
    const installed = replaced(unit, { "/opt/nucleus/bin/nucleus": "/bin/true" });
    const verify = ["verify", "--man=no", "--recursive-errors=no"];
    const { status, said } = analyze(verify, installed);
    expect(status, said).toBe(0);
    expect(said).not.toContain("nucleus.service");
    expect(analyze(verify, replaced(installed, { PrivateTmp: "PrivateTemp" })).said).toContain("PrivateTemp");
  });

  test("has an exposure of at most 3.5 in systemd-analyze security", () => {
    const security = ["security", "--offline=true", "--threshold=35"];
    const { status, said } = analyze(security, unit);
    expect(status, said).toBe(0);
    expect(analyze(security, replaced(unit, { "\nCapabilityBoundingSet=": "" })).status).not.toBe(0);
  });

  test("leaves bubblewrap, V8 and the cgroups what they need", () => {
    const breaking = ["KernelTunables", "KernelLogs", "Hostname", "ControlGroups"].map(
      (what) => `Protect${what}`,
    );
    for (const key of [...breaking, "RestrictSUIDSGID", "MemoryDenyWriteExecute"])
      expect(valuesOf(key), key).toEqual(["no"]);
    const needed = {
      ProcSubset: ["all"],
      Delegate: ["memory", "pids"],
      OOMPolicy: ["continue"],
      RestrictAddressFamilies: ["AF_NETLINK", "AF_UNIX"],
      RestrictNamespaces: ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"],
      SystemCallFilter: ["@system-service", "@mount", "sethostname"],
    };
    for (const [key, words] of Object.entries(needed))
      expect(valuesOf(key)[0].split(" "), key).toEqual(expect.arrayContaining(words));
  });

  test("lets the server seal its runs before anything is killed", () => {
    expect(valuesOf("KillMode")).toEqual(["mixed"]);
    expect(Number(valuesOf("TimeoutStopSec"))).toBeGreaterThan(serverConfigSchema.parse({}).shutdownSeconds);
  });
});

test("the AppArmor profile compiles, and names only the service's own bubblewrap", () => {
  const parser = prerequisite("apparmor_parser", "apparmor");
  const compile = (text) => check(parser, ["--skip-kernel-load", "--skip-cache"], "profile", text);
  const profile = shipped("nucleus.apparmor");
  // A parser from before version 4 knows neither line, and checks the rest.
  const [asFour, asThree] = [{}, { "abi/4.0": "abi/3.0", "userns,": "" }].map((edits) =>
    replaced(profile, edits),
  );
  const isOld = /version [23]\./.test(spawnSync(parser, ["--version"], { encoding: "utf8" }).stdout);
  const text = isOld ? asThree : asFour;
  const { status, said } = compile(text);
  expect(status, said).toBe(0);
  expect(compile(replaced(text, { "(unconfined)": "(unconfirmed)" })).status).not.toBe(0);
  expect(profile.match(/^profile \S+ \S+/gm)).toEqual([
    "profile nucleus-service-bwrap /opt/nucleus/libexec/bwrap",
  ]);
});

test("the install script passes ShellCheck", () => {
  const script = join(repository, "deploy/install.sh");
  const { status, stdout } = spawnSync(prerequisite("shellcheck", "shellcheck"), [script], {
    encoding: "utf8",
  });
  expect(status, stdout).toBe(0);
});

test("the examples agree on the server's name", () => {
  const [origin] = serverConfigSchema.parse(JSON.parse(shipped("server.json"))).origins;
  const [{ scheme, static_configs: scraped }] = parse(shipped("prometheus.yml")).scrape_configs;
  expect(`${scheme}://${scraped[0].targets[0]}`).toBe(origin);
  expect(shipped("nginx.conf")).toContain(`server_name ${new URL(origin).host};`);
});

test("the manual lists every key of server.json", () => {
  const top = Object.keys(serverConfigSchema.shape).filter(
    (key) => !["$schema", "version", "limits"].includes(key),
  );
  const keys = [...top, ...Object.keys(limitsSchema.shape).map((key) => `limits.${key}`)];
  const manual = readFileSync(join(repository, "docs/operating.md"), "utf8");
  expect(keys.filter((key) => !manual.includes(`| \`${key}\` `))).toEqual([]);
});
