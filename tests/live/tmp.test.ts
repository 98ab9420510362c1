import { expect, inject, test } from "vitest";

test("harness", async () => {
  const live = inject("live");
  console.log(live);
  const r = await fetch(`${live.baseUrl}/chat/completions`, {
    method: "POST",
    body: JSON.stringify({
      model: live.model,
      temperature: 0,
      max_tokens: 10,
      messages: [{ role: "user", content: "What is the capital of France?" }],
    }),
  });
  expect((await r.json()).choices[0].message.content).toContain("Paris");
});
