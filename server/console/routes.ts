/** Where the person is. All of it is in the address's hash, which outlives a reload and never reaches the server. */
import { useEffect, useState } from "preact/hooks";
import { path } from "./api.ts";

export const hrefs = {
  home: "#/",
  approvals: "#/approvals",
  records: "#/records",
  ledger: "#/ledger",
  project: (name: string, tab = "") => path`#/projects/${name}` + (tab && `/${tab}`),
  folder: (project: string, folder: string) => path`#/projects/${project}/files?folder=${folder}`,
  file: (project: string, file: string) => path`#/projects/${project}/files?file=${file}`,
  run: (id: string, tab = "") => path`#/runs/${id}` + (tab && `/${tab}`),
  audit: (run: string) => path`#/records/${run}`,
};

export interface Route {
  /** Of `#/runs/7/tree`: runs, 7 and tree. */
  parts: string[];
  query: URLSearchParams;
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function useRoute(): Route {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const onChange = () => setHash(location.hash);
    addEventListener("hashchange", onChange);
    onChange();
    return () => removeEventListener("hashchange", onChange);
  }, []);
  const [, place = "", query] = /^#?([^?]*)(.*)$/s.exec(location.hash) ?? [];
  return { parts: place.split("/").filter(Boolean).map(decoded), query: new URLSearchParams(query) };
}

export function go(href: string): void {
  location.hash = href;
}
