/** Prints the status that the real model gets. What must hold is that no status claims more than the evidence gives. */
import { expect, inject, test, vi } from "vitest";
import { answerQuestion } from "../../dist/index.js";
import { setUp } from "../../runtime/setup.ts";
import { temporaryFolder } from "../support/project.ts";
import { expectSealed } from "../support/records.ts";

const { baseUrl, model, contextWindow } = inject("live");

test.each(["What is the commutator [x, p]?", "What is 12 times 12?", "一维谐振子的基态能量是多少？"])(
  "%s",
  async (question) => {
    await setUp("math", console.error);
    const folder = temporaryFolder();
    vi.stubEnv("XDG_CONFIG_HOME", folder);
    const settings = {
      models: { [model]: { baseUrl, contextWindow, maxOutputTokens: 300, body: { temperature: 0 } } },
    };
    const result = await answerQuestion(question, {
      project: folder,
      stateDir: temporaryFolder(),
      settings,
      totalTimeout: 420,
    });
    const { status, answer, claims, evidence, shortfalls, path, elapsedSeconds, usage } = result;
    console.log(
      JSON.stringify({ status, answer, claims, evidence, shortfalls, path, elapsedSeconds, usage }),
    );
    expect(usage.requests).toBeGreaterThan(1);
    expect(result.ok).toBe(shortfalls.length === 0);
    for (const claim of claims) {
      expect(answer).toContain(claim.quote);
      const verdicts = evidence.filter(({ id }) => claim.evidence.includes(id)).map(({ verdict }) => verdict);
      if (claim.standing === "supported" || (result.ok && claim.kind !== "statement"))
        expect(new Set(verdicts)).toEqual(new Set(["holds"]));
    }
    expectSealed(result.out);
  },
  600_000,
);
