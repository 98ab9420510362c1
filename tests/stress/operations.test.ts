/** Random operations, run through the kernel's core and a naive model. `ROUNDS` is the least number of them. */
import { expect, test } from "vitest";
import { errorCodes } from "../../sdk/errors.ts";
import { play } from "../support/naive/play.ts";
import { rounds, seed } from "../support/seed.ts";

/** For each kind of operation, the outcomes that must come up. `outlived` is a detached call whose maker had ended. */
const dead = "bad_handle revoked expired";
const anyCall = "ok ask revoked expired invalid denied exhausted limit";
const required = {
  call: dead,
  "call on a path": `${anyCall} bad_handle unavailable`,
  "call on a url": anyCall,
  "call on a name": anyCall,
  spawn: `${anyCall} bad_handle not_found exists`,
  exec: `${anyCall} bad_handle`,
  serve: "ok ask invalid denied not_found exists limit",
  detach: "ok ask invalid denied not_found",
  records: "ok ask invalid denied",
  grant: `ok ${dead} invalid denied not_found exists limit`,
  revoke: "ok not_found",
  kill: "ok not_found",
  decide: "ok not_found",
  withdraw: "ok not_found",
  reserve: "ok invalid exhausted cancelled",
  ...Object.fromEntries(
    ["spend", "finish", "ready", "end", "expire", "boot", "stop"].map((kind) => [kind, "ok"]),
  ),
  result:
    "ok revoked expired exhausted rejected timeout cancelled unavailable unknown_outcome failed outlived",
};

test("the core agrees with a naive model, and every kind of operation meets each of its outcomes", () => {
  const wanted = rounds(1_000_000);
  const counts = Object.fromEntries(Object.keys(required).map((kind) => [kind, {}]));
  function count(kind, code) {
    counts[kind][code] = (counts[kind][code] ?? 0) + 1;
  }
  let [operations, histories] = [0, 0];
  while (operations < wanted) {
    operations += play(histories++, count);
    if (histories % 1000 === 0) console.log(`${operations} operations`);
  }

  for (const [kind, outcomes] of Object.entries(counts)) {
    const sorted = Object.entries(outcomes).sort(([, a], [, b]) => b - a);
    console.log(`${kind.padEnd(15)} ${sorted.map(([code, times]) => `${code} ${times}`).join(", ")}`);
  }
  const pairs = Object.entries(required).flatMap(([kind, codes]) =>
    codes.split(" ").map((code) => ({ kind, code, times: counts[kind][code] ?? 0 })),
  );
  const rarest = Math.min(...pairs.map(({ times }) => times));
  console.log(`SEED=${seed}: ${operations} operations in ${histories} histories, and no difference.`);
  console.log(`The rarest of ${pairs.length} required outcomes came up ${rarest} times.`);
  expect(errorCodes.filter((code) => !pairs.some((pair) => pair.code === code))).toEqual([]);
  expect(pairs.filter(({ times }) => times < Math.floor(wanted / 50_000))).toEqual([]);
});
