/** Each kind of file that users write, saved in each way, through the built command. It needs `nucleus setup lean`. */
import { mkdirSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { chatProject } from "../support/chat.ts";
import { kinds } from "../support/kinds.ts";
import { writeFiles } from "../support/project.ts";
import { randomFor, rounds, seed } from "../support/seed.ts";
import { placings, saved, ways } from "../support/ways.ts";

const tally = { same: 0, refused: 0, wrong: 0 };
const clean = new Map();

/** Prose keeps its own blanks and letters, so those may differ. A carriage return or a BOM may not. */
const tidied = (seen, folder) =>
  JSON.stringify(seen ?? null, (_, value) =>
    typeof value === "string"
      ? value.replaceAll(folder, "").normalize().replace(/ +$/gm, "").replace(/\n+/g, "\n")
      : value,
  );

function place(chat, kind, bytes, { folder = "", link, leftovers, capitals }) {
  const usual = (typeof kind.at === "function" ? kind.at(chat) : kind.at) ?? kind.name;
  const name = basename(usual).replace(/\.\w+$/, (ending) => (capitals ? ending.toUpperCase() : ending));
  const around = join(chat.project, dirname(usual), folder);
  mkdirSync(around, { recursive: true });
  const real = link ? `.kept/${name}` : name;
  if (link !== "broken") writeFiles(around, { [real]: bytes });
  if (link) symlinkSync(real, join(around, name));
  if (leftovers) {
    const binary = Buffer.from([0, 5, 22, 7, 0xff]);
    writeFiles(around, { [`${name}~`]: bytes, [`#${name}#`]: bytes, [`${name}.orig`]: bytes });
    writeFiles(around, { [`._${name}`]: binary, [`.${name}.swp`]: binary, ".DS_Store": binary });
    symlinkSync("user@host.1234", join(around, `.#${name}`));
  }
  return join(around, name);
}

async function use(kind, bytes, placing = {}) {
  const script = Array.isArray(kind.script) ? [...kind.script] : (kind.script ?? (() => "Done."));
  const chat = await chatProject(script, { files: kind.files });
  const file = (kind.at ?? kind.name) && place(chat, kind, bytes, placing);
  const { seen, status, stdout, stderr } = await kind.use(chat, file, bytes);
  const name = file ? basename(file) : "standard input";
  return { name, status, seen: tidied(seen, chat.folder), told: stdout + stderr };
}

async function judge(kind, chosen, placing = {}) {
  if (!clean.has(kind)) clean.set(kind, await use(kind, kind.text));
  const expected = clean.get(kind);
  expect(expected.seen, expected.told).not.toMatch(/^(null|false|\[\]|"")$/);
  const { name, status, seen, told } = await use(
    kind,
    placing.empty ? "" : saved(kind.text, chosen),
    placing,
  );
  const causes = placing.empty ? [kind.empty] : [...chosen, placing].flatMap(({ says }) => says ?? []);
  const isSame = status === expected.status && seen === expected.seen;
  const isRefused = told.includes(name) && causes.some((cause) => cause.test(told)) && !/^\s+at /m.test(told);
  const outcome = isRefused ? "refused" : isSame ? "same" : "wrong";
  tally[outcome]++;
  expect(outcome, `status ${status}, read as ${seen.slice(-200)}\n${told.slice(-700)}`).not.toBe("wrong");
}

const waysOf = ({ format }) => ways.filter(({ formats }) => formats.includes(format));

const placingsOf = ({ at, name, empty }) =>
  placings.filter((placing) => {
    if (placing.empty) return empty;
    return placing.folder ? name : (at ?? name);
  });

describe.each(Object.entries(kinds))("%s", (title, kind) => {
  afterAll(() => console.log(`${title}: ${JSON.stringify(tally)} so far`));
  for (const way of waysOf(kind)) {
    if (!Buffer.from(way.change(kind.text)).equals(Buffer.from(kind.text)))
      test(way.name, () => judge(kind, [way]));
  }
  for (const placing of placingsOf(kind)) test(placing.name, () => judge(kind, [], placing));
});

describe("combined", () => {
  const titles = Object.keys(kinds);
  for (let round = 0; round < rounds(63); round++) {
    const random = randomFor(`saved ${round}`);
    const pick = (list) => list[Math.floor(random() * list.length)];
    const title = titles[round % titles.length];
    const kind = kinds[title];
    // Mostly ways that must be read, since one refusal would hide all the others.
    const offered = waysOf(kind).filter(({ says }) => !says || random() < 0.15);
    const slots = [...Map.groupBy(offered, ({ slot }) => slot).values()];
    const chosen = slots.filter(() => random() < 0.7).map(pick);
    const placing = pick(placingsOf(kind).filter(({ alone }) => !alone)) ?? { name: "piped" };
    test(`${title}: ${[...chosen, placing].map(({ name }) => name).join(" + ")}`, () =>
      judge(kind, chosen, placing));
  }
});

afterAll(() => {
  const cases = tally.same + tally.refused + tally.wrong;
  console.log(
    `Seed ${seed}: ${Object.keys(kinds).length} kinds, ${ways.length + placings.length} ways, ${cases} cases. ` +
      `${tally.same} read as the clean file, ${tally.refused} refused with cause and cure, ${tally.wrong} wrong.`,
  );
});
