/** ROUNDS is the number of files: a multiple of 20, from 400. */
import { expect, test } from "vitest";
import { workOnRepository } from "../../bench/size/repository.ts";
import { randomFor, rounds } from "../support/seed.ts";

const files = rounds(100_000);

test(`every tool and command works on a repository of ${files} files`, async () => {
  const { costs, ...results } = await workOnRepository(files, randomFor("repository"));
  console.log(results);
  expect(results).toEqual({
    // The files that were removed, one that was edited and one that was made.
    diffed: files / 20 + 2,
    listed: files,
    sample: "passed",
    delivered: [{ path: expect.stringMatching(/^wide\//), how: "changed" }],
  });
});
