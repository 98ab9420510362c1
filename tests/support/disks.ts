/** Real small file systems, in a user and mount namespace that ends with the test. It needs no root. */
import { execFileSync } from "node:child_process";
import { statfsSync } from "node:fs";
import { launch } from "./project.ts";

const pageBytes = 4096;
const roomy = "size=64m,nr_inodes=20000";

/** Mounts a tmpfs on each folder. A command that begins with `enter` sees them, as a user with no privilege. */
export async function smallDisks(folders) {
  // A tmpfs takes a size of 0 for no limit, so each has one page in use from the start.
  const mounting = `for d; do mount -t tmpfs -o ${roomy},mode=700 disk "$d" && echo >"$d/.page" || exit; done; echo mounted; exec cat`;
  const holder = launch("unshare", ["--map-root-user", "--mount", "sh", "-c", mounting, "sh", ...folders]);
  await holder.shows("mounted");
  const inside = ["--target", String(holder.child.pid), "--user", "--mount", "--preserve-credentials"];
  const remount = (folder, options) =>
    execFileSync("nsenter", [
      ...inside,
      "mount",
      "--options-mode",
      "ignore",
      "-o",
      `remount,${options}`,
      folder,
    ]);
  const seen = (path) => `/proc/${holder.child.pid}/root${path}`;
  function used(folder) {
    const { blocks, bfree, files, ffree } = statfsSync(seen(folder));
    return { pages: blocks - bfree, inodes: files - ffree };
  }
  return {
    enter: ["nsenter", ...inside, "unshare", "--map-user=1000", "--map-group=1000"],
    seen,
    used,
    /** Leaves room for this many more `pages` or `inodes`. */
    leave: (folder, count, unit = "pages") =>
      remount(
        folder,
        unit === "pages"
          ? `size=${(used(folder).pages + count) * pageBytes}`
          : `nr_inodes=${used(folder).inodes + count}`,
      ),
    makeReadOnly: (folder) => remount(folder, "ro"),
    restore: (folder) => remount(folder, `rw,${roomy}`),
  };
}
