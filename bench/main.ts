import { availableParallelism, cpus, release } from "node:os";
import { Argument, Command, InvalidArgumentError } from "commander";
import { findCgroups } from "../kernel/sandbox/cgroups.ts";
import { usesCgroups } from "../runtime/host.ts";
import { clusterTable, measureCluster } from "./cluster.ts";
import { type Row, rows } from "./rows.ts";
import { measureServing, servingTable } from "./serve/main.ts";
import { measureSizes, sizeTable } from "./size/main.ts";
import { median } from "./timing.ts";

function wholeNumber(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number from 1 up.");
}

const command = new Command("npm run bench --")
  .addArgument(
    new Argument("[rows...]", "only these rows; serve, cluster and size run only if they are named").choices([
      ...rows.map(({ name }) => name),
      "serve",
      "cluster",
      "size",
    ]),
  )
  .option("--rounds <count>", "how often each side is measured, in turn", wholeNumber, 5)
  .option("--conversations <count>", "for serve: how many at once, at about 250 MB each", wholeNumber, 50)
  .option("--json", "print one JSON object")
  .option("--check", 'exit 1 if a "Must" is missed')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse();
const flags = command.opts<{ rounds: number; conversations: number; json?: boolean; check?: boolean }>();

async function measure({ sample, rounds = flags.rounds, ...row }: Row) {
  const samples: [number, number][] = [];
  for (const total = Math.min(rounds, flags.rounds); samples.length < total; ) {
    console.error(`${row.work}: round ${samples.length + 1} of ${total}`);
    samples.push(await sample());
  }
  const ratioOf = (ours: number, peer: number) => (row.sense === "faster" ? peer / ours : ours / peer);
  const ours = median(samples.map(([value]) => value));
  const peer = median(samples.map(([, value]) => value));
  const ratio = ratioOf(ours, peer);
  const meets = (target: number) => (row.sense === "faster" ? ratio >= target : ratio <= target);
  const ratios = samples.map((pair) => ratioOf(...pair));
  const range = [Math.min(...ratios), Math.max(...ratios)];
  return {
    ...row,
    ours,
    peer,
    ratio,
    range,
    mustMet: meets(row.must),
    goalMet: row.goal && meets(row.goal),
    samples,
  };
}

const results = [];
for (const row of rows)
  if (command.args.length === 0 || command.args.includes(row.name)) results.push(await measure(row));

const serve = command.args.includes("serve") ? await measureServing(flags.conversations) : undefined;
const cluster = command.args.includes("cluster") ? await measureCluster() : undefined;
const size = command.args.includes("size") ? await measureSizes() : undefined;

const host = {
  cpu: `${availableParallelism()} × ${cpus()[0]?.model}`,
  linux: release(),
  node: process.version,
  root: process.geteuid?.() === 0,
  cgroups: (usesCgroups() && findCgroups()?.version) ?? false,
};

function printTable(table: string[][]): void {
  const widthOf = (column: number) => Math.max(...table.map((cells) => cells[column]?.length ?? 0));
  for (const cells of table)
    console.log(
      cells
        .map((cell, column) => cell.padEnd(widthOf(column)))
        .join("  ")
        .trimEnd(),
    );
}

if (flags.json) console.log(JSON.stringify({ host, results, serve, cluster, size }, null, 2));
else {
  const figure = (value: number) => String(Number(value.toPrecision(value > 1 && value < 1.1 ? 4 : 3)));
  const verdict = (target?: number, met?: unknown) => (target ? `${target}× ${met ? "met" : "missed"}` : "");
  const table = [
    ["Work", "Nucleus", "Beside", "Ratio (range of rounds)", "Must", "Goal"],
    ...results.map(
      ({ work, ours, peer, unit, beside, sense, ratio, range, must, mustMet, goal, goalMet }) => [
        work,
        `${figure(ours)} ${unit}`,
        `${figure(peer)} ${unit}, ${beside}`,
        `${figure(ratio)}×${sense === "faster" ? " faster" : ""} (${range.map(figure).join(" to ")})`,
        verdict(must, mustMet),
        verdict(goal, goalMet),
      ],
    ),
  ];
  console.log(
    Object.entries(host)
      .map((pair) => pair.join(": "))
      .join(", "),
  );
  if (results.length > 0) printTable(table);
  if (serve) printTable(servingTable(serve));
  if (cluster) printTable(clusterTable(cluster));
  if (size) printTable(sizeTable(size));
}
process.exitCode =
  flags.check && [...results, ...(serve?.figures ?? [])].some(({ mustMet }) => mustMet === false) ? 1 : 0;
