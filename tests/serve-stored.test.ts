import { join } from "node:path";
import { expect, test } from "vitest";
import { answered, echoing } from "./support/audited.ts";
import { nucleus, repository, temporaryFolder } from "./support/project.ts";
import { hosted } from "./support/server.ts";

test("a backup of format 1 restores, and its database, ledger, records and conversation open", async () => {
  const state = temporaryFolder();
  const stored = join(repository, "tests/stored/backup-v1.tar.gz");
  expect(await nucleus(repository, ["restore", stored, "--state-dir", state]).ended).toMatchObject({
    status: 0,
    stderr: "",
  });
  const server = await hosted(echoing, { state });
  const operator = server.client("sample");

  const [{ id, attempts }] = (await operator.get("/runs")).runs;
  const paths = [
    "/ledger/verify",
    `/audit/${id}/${attempts[0].records[0].id}/verify`,
    "/projects/algebra/memory",
    "/projects/algebra/diff",
  ];
  expect(await Promise.all(paths.map((path) => operator.get(path)))).toMatchObject([
    { status: "intact", runs: 2, deletions: [{ project: "abandoned" }] },
    { status: "intact" },
    { notes: [{ text: "Rings have a unit." }] },
    { patch: expect.stringContaining("+Fields") },
  ]);
  expect(await operator.events(`/runs/${id}/events`)).toContainEqual(
    expect.objectContaining({ type: "turn", answer: "Every field is a ring." }),
  );
  await operator.post(`/conversations/${id}/messages`, { text: "And a ring?" });
  expect(await answered(operator, id)).toBe("heard: And a ring?");
  expect(JSON.stringify(server.model.requests.at(-1).body)).toContain("Every field is a ring.");
});
