/** Where a project may be cloned from. The kernel checks the same for each connection, and checks the addresses. */
import { messageOf } from "../../../sdk/errors.ts";
import { findCover, normalisePattern, normaliseTarget } from "../../../sdk/targets/index.ts";
import { inFull } from "../../text.ts";
import { Refusal } from "../refusal.ts";
import type { GitSource } from "./shapes.ts";

function targetOf(url: string): string {
  if (!/^https?:\/\//i.test(url))
    throw new Refusal("invalid", "give the repository's https:// address. ssh, git and file are not cloned.");
  try {
    return normaliseTarget("url", url);
  } catch (error) {
    const cure = "Give a public repository's plain address, or upload an archive.";
    throw new Refusal("invalid", `that address cannot be cloned: ${messageOf(error)}. ${cure}`);
  }
}

export function checkedSource({ url, ref }: GitSource, gitHosts: string[]): GitSource {
  const target = targetOf(url);
  const allowed = gitHosts.map((entry) => normalisePattern("url", entry));
  if (!findCover("url", allowed, target))
    throw new Refusal("forbidden", `this server clones only from ${inFull(allowed)}.`);
  const unencrypted = allowed.filter((entry) => entry.startsWith("http://"));
  if (target.startsWith("http://") && !findCover("url", unencrypted, target))
    throw new Refusal(
      "forbidden",
      "use https://. Only a host that the operator lists with http:// needs none.",
    );
  if (ref && !/^(?!-)[^\s\p{Cc}~^:?*[\\]+$/u.test(ref))
    throw new Refusal("invalid", "that is not the name of a branch or a tag.");
  return { url: target, ref: ref || undefined };
}
