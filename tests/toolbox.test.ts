/** A front that calls tools by name, in this process. */
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { outcomeSchema } from "../agents/toolbox/interface.ts";
import { offerOfSettings } from "../runtime/toolbox/offer.ts";
import { openTools } from "../runtime/toolbox/session.ts";
import { temporaryFolder } from "./support/project.ts";

test("a session does not keep the results that it has handed on", async () => {
  const options = { project: temporaryFolder(), stateDir: temporaryFolder() };
  await using session = await openTools(await offerOfSettings(options), options);
  // A spy would keep its arguments.
  const { parse } = outcomeSchema;
  const results = [];
  outcomeSchema.parse = (result) => results.push(new WeakRef(result)) && parse(result);
  onTestFinished(() => void Object.assign(outcomeSchema, { parse }));
  for (let count = 0; count < 3; count++) expect((await session.call("list_dir", {})).failed).toBeFalsy();
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  expect(results[0].deref()).toBeUndefined();
});
