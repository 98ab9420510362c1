/** What the shapes of the API share. */
import * as z from "zod";

export const projectName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_-]{0,63}$/, "write up to 64 small letters, digits, - and _");

export const personName = z
  .string()
  .trim()
  .normalize("NFC")
  .regex(
    /^[\p{L}\p{N}][\p{L}\p{M}\p{N} .'@_+-]{0,63}$/u,
    "write up to 64 letters, digits, spaces and .'@_+-",
  );

export const time = z.iso.datetime();

/** An object that the runtime makes, and that the page named in `description` describes. */
export const described = <Value>(description: string) =>
  z.looseObject({}).describe(description) as unknown as z.ZodType<Value>;

/** A monitor reads the metrics and nothing else, so its token can be left with Prometheus. */
const roles = ["operator", "member", "reviewer", "monitor"] as const;
export type Role = (typeof roles)[number];

export const callerSchema = z
  .object({
    id: z.string().describe("Names the token, and is no secret."),
    person: z.string(),
    role: z.enum(roles),
    projects: z.array(z.string()).describe('"*" is every project.'),
    budget: z.int().optional().describe("In a model's tokens, over the token's whole life."),
    spent: z.int(),
    created: time,
    expires: time.optional(),
    revoked: time.optional(),
  })
  .meta({ id: "Caller" });
export type Caller = z.infer<typeof callerSchema>;
