import { writeFileSync } from "node:fs";
import { publishedSchemas } from "../runtime/config/schema.ts";
import { inPackage } from "../runtime/places.ts";
import { settingsSchema } from "../runtime/settings/schema.ts";

for (const [name, schema] of Object.entries(publishedSchemas({ "settings.schema.json": settingsSchema }))) {
  writeFileSync(inPackage(`schema/${name}`), `${JSON.stringify(schema, null, 2)}\n`);
}
