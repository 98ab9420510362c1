import { writeFileSync } from "node:fs";
import { publishedSchemas } from "../runtime/config/schema.ts";
import { serverConfigSchema } from "../runtime/hosting/config.ts";
import { inPackage } from "../runtime/places.ts";
import { settingsSchema } from "../runtime/settings/schema.ts";

const more = { "settings.schema.json": settingsSchema, "server.schema.json": serverConfigSchema };
for (const [name, schema] of Object.entries(publishedSchemas(more))) {
  writeFileSync(inPackage(`schema/${name}`), `${JSON.stringify(schema, null, 2)}\n`);
}
