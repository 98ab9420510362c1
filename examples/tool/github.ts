import { request } from "@octokit/request";
import { defineService, z } from "nucleus-runtime/sdk";

const issue = z.object({
  repo: z
    .string()
    .regex(/^[\w-]+\/(?!\.+$)[\w.-]+$/)
    .describe("As OWNER/NAME."),
  number: z.int().min(1),
});

// GitHub ignores case, and a scope does not.
const target = ({ repo }: z.infer<typeof issue>) => repo.toLowerCase();

const github = request.defaults({
  baseUrl: "https://api.github.com",
  headers: { authorization: `Bearer ${process.env.GITHUB_TOKEN}` },
});

export default defineService({
  targets: "path",
  ops: {
    issue: {
      description: "Reads a GitHub issue.",
      readOnly: true,
      input: issue,
      target,
      async run({ repo, number }) {
        const { data } = await github(`GET /repos/${repo}/issues/${number}`);
        return { title: data.title, state: data.state, body: data.body };
      },
    },
    comment: {
      description: "Comments on a GitHub issue.",
      input: issue.extend({ body: z.string().min(1) }),
      target,
      async run({ repo, number, body }) {
        const { data } = await github(`POST /repos/${repo}/issues/${number}/comments`, { body });
        return { url: data.html_url };
      },
    },
  },
});
