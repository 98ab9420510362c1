import { defineService, z } from "nucleus-runtime/sdk";

export default defineService({
  // What a grant's scope lists: "name", "path" or "url".
  targets: "name",
  ops: {
    NAME: {
      description: "Greets someone by name.",
      // Leave this out if the op changes anything.
      readOnly: true,
      input: z.object({ name: z.string().min(1).describe("Who to greet.") }),
      // The kernel checks this against the caller's grant before run is called.
      target: ({ name }) => name,
      run: async ({ name }) => ({ greeting: `Hello, ${name}.` }),
    },
  },
});
