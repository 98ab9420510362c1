/** A box that scrolls, and shows the end of a list that grows. It follows only while the reader is at the end. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { counted } from "../../../runtime/text.ts";
import { Button } from "../ui/index.ts";

const rowsAtOnce = 100;
const slackPx = 24;

interface TailProps<Row> {
  label: string;
  class: string;
  rows: readonly Row[];
  /** Its node needs the index as its key. */
  row(row: Row, index: number): ComponentChildren;
  /** After the rows. */
  children?: ComponentChildren;
}

export function Tail<Row>({ label, class: name, rows, row, children }: TailProps<Row>) {
  const box = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  /** The rows that are drawn, while the reader is not at the end. */
  const [held, setHeld] = useState<{ from: number; to: number }>();
  const place = useRef({ top: 0, following: true });
  const from = held?.from ?? Math.max(0, rows.length - rowsAtOnce);
  const to = held?.to ?? rows.length;

  const hold = (first: number) => {
    place.current.following = false;
    setHeld({ from: first, to: held?.to ?? rows.length + rowsAtOnce });
  };

  function keepUp(): void {
    const element = box.current;
    if (!element || !place.current.following) return;
    // The reader may have moved since the last scroll event.
    const end = element.scrollHeight - element.clientHeight;
    if (element.scrollTop < Math.min(place.current.top, end) - slackPx) return;
    element.scrollTop = end;
    place.current.top = element.scrollTop;
  }

  function goToEnd(): void {
    place.current = { top: 0, following: true };
    setHeld(undefined);
  }

  function onScroll({ currentTarget }: { currentTarget: HTMLElement }): void {
    const { scrollTop, scrollHeight, clientHeight } = currentTarget;
    const isAtEnd = scrollHeight - clientHeight - scrollTop < slackPx;
    if (held && isAtEnd) {
      if (to >= rows.length) goToEnd();
      else setHeld({ from, to: to + rowsAtOnce });
    } else if (!held && !isAtEnd && scrollTop < place.current.top) hold(from);
  }

  useLayoutEffect(keepUp);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(keepUp);
    for (const element of [box.current, content.current]) if (element) observer.observe(element);
    return () => observer.disconnect();
  }, []);

  return (
    <div class={`tail ${name}${held ? "" : " following"}`}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to reach it, to scroll */}
      <section ref={box} aria-label={label} tabIndex={0} onScroll={onScroll}>
        <div ref={content}>
          {from > 0 && (
            <Button small look="quiet" onClick={() => hold(Math.max(0, from - rowsAtOnce))}>
              Show earlier ({counted(from, "item")})
            </Button>
          )}
          {rows.slice(from, to).map((one, offset) => row(one, from + offset))}
          {to >= rows.length && children}
        </div>
      </section>
      {held && (
        <Button small onClick={goToEnd}>
          Go to the end
        </Button>
      )}
    </div>
  );
}
