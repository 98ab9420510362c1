/** A member's browser on a project of a real server, for the pages of runs. */
import { join } from "node:path";
import { openConsole } from "./console.ts";
import { writeFiles } from "./project.ts";
import { hosted } from "./server.ts";

const sizes = { narrow: { width: 390, height: 844 }, wide: { width: 1280, height: 860 } };

export async function memberAtWork(script, { files = {}, ceiling, expected, ...options } = {}) {
  const server = await hosted(script, options);
  const member = server.as("member one");
  await member.post("/projects", { name: "algebra" });
  if (ceiling) await server.operator.patch("/projects/algebra", { ceiling });
  writeFiles(server.filesOf("algebra"), files);
  const tab = await openConsole(server, member, { route: "#/projects/algebra", expected });
  const { page, button, soon } = tab;
  /** The page behind a dialog can show the change before it takes keys again. */
  async function confirm(verb) {
    await button(verb, page.getByRole("dialog")).click();
    await page.getByRole("dialog").waitFor({ state: "detached" });
  }
  const status = (wanted) => tab.shows(".run-facts .badge", [wanted]);

  return {
    ...{ server, member, confirm, status, ...tab },
    /** Fills in the form as a person would. `fields` are by their labels, and the first is the main one. */
    async start(kind, verb, fields) {
      await page.getByRole("radio", { name: kind }).check();
      if (Object.keys(fields).length > 1) await page.getByText("Options").click();
      for (const [label, value] of Object.entries(fields)) {
        const field = page.getByLabel(label, { exact: true });
        await (value === true ? field.check() : field.fill(value));
      }
      await button(verb).click();
      await page.locator(".run-facts").waitFor();
      return page.url().split("/").at(-1);
    },
    async say(text, label = "Message") {
      const field = page.getByLabel(label, { exact: true });
      await field.fill(text);
      await page.keyboard.press("Enter");
      // The message may end the run, and the field goes with that.
      await soon(() => field.evaluateAll((all) => all.map(({ value }) => value).join())).toBe("");
    },
    async cancel() {
      await button("Cancel run").click();
      await confirm("Stop it");
      await status("cancelled");
    },
    region: (name) => page.getByRole("region", { name, exact: true }),
    /** The page must fit a phone and a desk. With SCREENSHOTS set to a folder, its pictures are saved there. */
    async fits(name) {
      for (const [size, viewport] of Object.entries(sizes)) {
        await page.setViewportSize(viewport);
        await soon(() => page.evaluate(() => document.documentElement.scrollWidth), name).toBe(
          viewport.width,
        );
        for (const colorScheme of process.env.SCREENSHOTS ? ["dark", "light"] : []) {
          await page.emulateMedia({ colorScheme });
          const path = join(process.env.SCREENSHOTS, `${name}-${size}-${colorScheme}.png`);
          await page.screenshot({ path, fullPage: true });
        }
      }
    },
  };
}
