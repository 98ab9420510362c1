/** A team's messages to its lead, and the rules for which of them wake it. */
import { EventEmitter, once } from "node:events";
import { NucleusError } from "../../sdk/errors.ts";
import type { Post } from "./types.ts";

export const channelLimits = {
  textLength: 8000,
  /** For each sender. An allowance starts full, and holds a minute's worth. */
  perMinute: { routine: 10, reserved: 5 },
  /** For each sender and allowance. */
  kept: 500,
  /** Characters that one reading gives. */
  page: 20_000,
} as const;

const allowanceOf = (type: Post["type"]) =>
  type === "finding" || type === "progress" ? "routine" : "reserved";
const wakes = ({ type, throttled }: Post) => allowanceOf(type) === "reserved" && !throttled;

export interface ChannelOptions {
  /** Those of an earlier run. They count as read. */
  earlier?: Post[];
  onPost?(post: Post): void;
  clock?(): number;
}

export type Channel = ReturnType<typeof createChannel>;

export function createChannel({ earlier = [], onPost, clock = Date.now }: ChannelOptions = {}) {
  const posts = [...earlier];
  const unread = new Set<Post>();
  const accounts = new Map<string, { level: number; at: number; count: number }>();
  const bell = new EventEmitter<{ wake: [] }>().setMaxListeners(0);

  function add(fields: Omit<Post, "id">): Post {
    const post = { id: posts.length + 1, ...fields };
    posts.push(post);
    unread.add(post);
    onPost?.(post);
    if (wakes(post)) bell.emit("wake");
    return post;
  }

  /** A line of JSON each, so that no text can pose as another sender's message. */
  function page(among: Iterable<Post>): string[] {
    const lines: string[] = [];
    let length = 0;
    for (const post of among) {
      const line = JSON.stringify(post);
      length += line.length;
      if (length > channelLimits.page && lines.length > 0) break;
      lines.push(line);
      unread.delete(post);
    }
    return unread.size > 0 ? [...lines, `[${unread.size} more unread. channel_read gives them.]`] : lines;
  }

  const isRinging = () => unread.values().some(wakes);

  return {
    bell,
    isRinging,
    post(from: string, type: Post["type"], text: string): Post {
      const key = `${allowanceOf(type)} ${from}`;
      const most = channelLimits.perMinute[allowanceOf(type)];
      const { level, at, count } = accounts.get(key) ?? { level: most, at: clock(), count: 0 };
      if (count >= channelLimits.kept)
        throw new NucleusError(
          "limit",
          `the channel keeps ${count} messages of this kind from ${from}, and no more`,
        );
      const left = Math.min(most, level + (most * Math.max(0, clock() - at)) / 60_000);
      const throttled = left < 1 || undefined;
      accounts.set(key, { level: throttled ? left : left - 1, at: clock(), count: count + 1 });
      return add({ from, type, text, throttled });
    },
    /** For what Nucleus itself has seen. It draws on no allowance. */
    relay: (from: string, type: Post["type"], text: string): Post => add({ from, type, text, relayed: true }),
    /** The unread ones, or with `after` any. */
    read: (after?: number): string => page(after === undefined ? unread : posts.slice(after)).join("\n"),
    /** What a lead is told when it wakes. Those that woke it come first, so that no flood can crowd them out. */
    digest(): string {
      const passed = [...unread].filter(({ throttled }) => !throttled);
      return page([...passed.filter(wakes), ...passed.filter((post) => !wakes(post))]).join("\n");
    },
    /** Settles when an unread message can wake the lead, or `signal` aborts. */
    async woken(signal: AbortSignal): Promise<void> {
      if (!isRinging()) await once(bell, "wake", { signal }).catch(() => {});
    },
  };
}
