/** Repositories to clone. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { temporaryFolder, writeFiles } from "./project.ts";

export const git = (cwd, args, options) =>
  execFileSync("git", ["-c", "user.name=author", "-c", "user.email=author@example.org", ...args], {
    ...{ cwd, maxBuffer: 1 << 24, stdio: "pipe", ...options },
  });

export function repositories(all) {
  const top = temporaryFolder();
  for (const [name, files] of Object.entries(all)) {
    writeFiles(join(top, name), files);
    for (const words of ["init --initial-branch=main", "add .", "commit -m first"])
      git(join(top, name), words.split(" "));
  }
  return top;
}

/** Git's own server, as a web server would run it. */
export const backendIn = (top) => (request, response, input) => {
  const [path, query = ""] = request.url.split("?");
  const env = {
    ...{ PATH: process.env.PATH, GIT_PROJECT_ROOT: top, GIT_HTTP_EXPORT_ALL: "1", PATH_INFO: path },
    ...{
      QUERY_STRING: query,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"] ?? "",
    },
  };
  const printed = git(top, ["http-backend"], { env, input });
  const head = String(printed.subarray(0, printed.indexOf("\r\n\r\n")));
  response.writeHead(Number(/^Status: (\d+)/m.exec(head)?.[1] ?? 200), {
    "content-type": /^Content-Type: (.*)/m.exec(head)?.[1] ?? "text/plain",
  });
  response.end(printed.subarray(head.length + 4));
};
