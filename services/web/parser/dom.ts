/** The part of the DOM that is used here. TypeScript's own types for it would change every global in the project. */
export interface Element {
  nodeName: string;
  textContent: string | null;
  innerHTML: string;
  parentNode: Element | null;
  children: ArrayLike<Element>;
  getAttribute(name: string): string | null;
  setAttribute(name: string, value: string): void;
  removeAttribute(name: string): void;
  querySelector(selector: string): Element | null | undefined;
  querySelectorAll(selector: string): ArrayLike<Element>;
  closest(selector: string): Element | null;
  replaceWith(other: Element): void;
  remove(): void;
}

export interface Document extends Element {
  body: Element;
  createElement(name: string): Element;
}

export const all = (root: Element, selector: string): Element[] =>
  Array.from(root.querySelectorAll(selector));

export const oneLine = (text: string | null | undefined): string => (text ?? "").replace(/\s+/g, " ").trim();
