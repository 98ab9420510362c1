import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

/** One page of `items`, and the buttons that turn it. A new list begins at its first page. */
export function usePage<Item>(items: Item[], size: number): [shown: Item[], buttons: ComponentChildren] {
  const [turned, turn] = useState({ items, first: 0 });
  const first = turned.items === items ? turned.first : 0;
  const last = Math.floor((items.length - 1) / size) * size;
  const button = (label: string, to: number) => (
    <button
      type="button"
      disabled={to === first || to < 0 || to > last}
      onClick={() => turn({ items, first: to })}
    >
      {label}
    </button>
  );
  const range = [first + 1, Math.min(first + size, items.length), items.length].map((n) =>
    n.toLocaleString("en"),
  );
  const buttons = items.length > size && (
    <nav>
      {button("First", 0)}
      {button("Previous", first - size)}
      <span>{`${range[0]} to ${range[1]} of ${range[2]}`}</span>
      {button("Next", first + size)}
      {button("Last", last)}
    </nav>
  );
  return [items.slice(first, first + size), buttons];
}

interface TableProps<Item> {
  heading: string[];
  items: Item[];
  size: number;
  empty: string;
  row(item: Item): ComponentChildren;
}

export function Table<Item>({ heading, items, size, empty, row }: TableProps<Item>) {
  const [shown, buttons] = usePage(items, size);
  if (items.length === 0) return <p class="quiet">{empty}</p>;
  return (
    <>
      <div class="scrolls">
        <table>
          <thead>
            <tr>
              {heading.map((title) => (
                <th key={title}>{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>{shown.map(row)}</tbody>
        </table>
      </div>
      {buttons}
    </>
  );
}
