/**
 * Has an agent explain the working folder, and then asks a second question in the same conversation.
 * Usage: node library.ts BASE_URL MODEL
 */
import { type ChatEvent, openConversation } from "nucleus-runtime";

const [baseUrl, model] = process.argv.slice(2);

/** A model chooses these words, so they are quoted before a terminal sees them. */
const quoted = (value: unknown) => JSON.stringify(value).replace(/\p{Cc}/gu, "\ufffd");

function onEvent(event: ChatEvent): void {
  if (event.type === "tool_call") console.error(`${event.agent} calls ${quoted([event.name, event.args])}`);
}

const conversation = await openConversation({ baseUrl, model, readOnly: true, maxTokens: 500_000, onEvent });
try {
  for (const prompt of ["What does this project do?", "Which file should I read first?"]) {
    const { ok, answer, error, usage } = await conversation.send(prompt, {
      signal: AbortSignal.timeout(10 * 60_000),
    });
    console.log(`${quoted(ok ? answer : error)} (${usage.totalTokens} tokens)`);
    if (!ok) process.exitCode = 1;
  }
  console.log(`The records are in ${conversation.status().out}`);
} finally {
  await conversation.close();
}
