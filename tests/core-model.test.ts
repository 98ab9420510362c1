/** A short run of `npm run stress -- operations`. */
import { expect, test } from "vitest";
import { play } from "./support/naive/play.ts";

test.each([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])(
  "the core agrees with a naive model on random histories (%d)",
  (part) => {
    const kinds = new Set();
    for (let history = 0; history < 20; history++) play(20 * part + history, (kind) => kinds.add(kind));
    expect([...kinds]).toEqual(
      expect.arrayContaining(["spawn", "exec", "detach", "serve", "decide", "reserve"]),
    );
  },
);
