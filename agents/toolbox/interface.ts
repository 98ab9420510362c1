/** The `toolbox` program offers the handles that it is lent as tools, to a front that has no model. */
import * as z from "zod";
import { imageSchema, toolSpecSchema } from "../../services/model/interface.ts";
import { placesSchema, toolNames } from "../loop/interface.ts";

export const toolboxFields = { ...placesSchema.shape, tools: z.array(z.enum(toolNames)) };
export type ToolboxSettings = z.infer<z.ZodObject<typeof toolboxFields>>;

/** What `list` gives. */
export const offerSchema = z.object({
  tools: z.array(toolSpecSchema.extend({ readOnly: z.boolean() })),
  warnings: z.array(z.string()),
});

/** What `call` gives. Its target is the tool's name. */
export const outcomeSchema = z.object({
  text: z.string(),
  images: z.array(imageSchema).optional(),
  failed: z.boolean().optional(),
});

export type Offer = z.infer<typeof offerSchema>;
export type ToolOutcome = z.infer<typeof outcomeSchema>;
