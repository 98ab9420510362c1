/** Calls the real `math` service from a confined program. */
import { mathPart } from "../../runtime/math/part.ts";
import { succeed } from "./project.ts";

/** Makes `calls`, each `{ tool, args }`, in order. An outcome is a result, or `{ code, message }`. */
export function callMath(calls, { services, grants } = mathPart({})) {
  return succeed({
    services,
    grants,
    args: calls,
    main: async ({ handles, args: all }) => {
      const outcomes = [];
      for (const { tool, args } of all)
        outcomes.push(
          await handles.math.call(tool, ".", args).catch(({ code, message }) => ({ code, message })),
        );
      return outcomes;
    },
  });
}
