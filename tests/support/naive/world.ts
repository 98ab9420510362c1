/** The small world of the naive model. An entry of a scope means the set of targets that it names, and no more. */
const product = (...lists) =>
  lists.reduce((rows, list) => rows.flatMap((row) => list.map((item) => [...row, item])), [[]]);

const segments = ["a", "ab"];
const pathsOf = (...depths) =>
  depths.flatMap((depth) => product(...Array(depth).fill(segments)).map((parts) => parts.join("/")));
const paths = [".", ...pathsOf(1, 2, 3)];

const hosts = ["a.test", "x.a.test", "y.x.a.test", "z.a.test", "xa.test"];
const urls = product(["http", "https"], hosts, ["", ":81"], ["/", "/d", "/d/e", "/dd"]).map(
  ([scheme, host, port, path]) => `${scheme}://${host}${port}${path}`,
);
const urlEntries = {
  "a.test": /\/\/a\.test\//,
  "a.test:81": /\/\/a\.test:81\//,
  "https://a.test": /^https:\/\/a\.test\//,
  "a.test/d": /\/\/a\.test\/d(\/e)?$/,
  "x.a.test": /\/\/x\.a\.test\//,
  "*.a.test": /\.a\.test\//,
  "*.x.a.test": /\.x\.a\.test\//,
  "http://*.a.test/d": /^http:.*\.a\.test\/d(\/e)?$/,
};

const names = ["p", "i", "none", "sh", "-sh", "s1", "s2", "fs", "web", "names", "x", "p/p"];
const sets = (targets, entries, names) =>
  new Map([
    [".", new Set([...targets, "anything else"])],
    ...entries.map((entry) => [entry, new Set(targets.filter((target) => names(entry, target)))]),
  ]);

/** `odd` holds other spellings of targets, and malformed ones, with what each comes to. */
export const kinds = {
  path: {
    targets: paths,
    entries: sets(paths, pathsOf(1, 2, 3), (entry, target) => `${target}/`.startsWith(`${entry}/`)),
    odd: {
      "./a//ab/": { target: "a/ab" },
      "a/../ab": { target: "ab" },
      "a/../../a": { code: "denied" },
      "/a": { code: "denied" },
      "a\0": { code: "invalid" },
    },
  },
  url: {
    targets: urls,
    entries: sets(urls, Object.keys(urlEntries), (entry, target) => urlEntries[entry].test(target)),
    odd: {
      "HTTPS://A.test.:443/e/../%64": { target: "https://a.test/d" },
      "http://a.test/d?q": { code: "invalid" },
      "http://a.test/d%2fe": { code: "invalid" },
      "http://u@a.test/": { code: "invalid" },
      "ftp://a.test/": { code: "invalid" },
    },
  },
  name: {
    targets: names,
    entries: sets(names, names, (entry, target) => entry === target),
    odd: { "": { code: "invalid" } },
  },
};

export const servedShape = { targets: "name", ops: { get: {}, put: {} } };
export const kernelShape = {
  targets: "name",
  ops: { spawn: {}, exec: {}, serve: {}, detach: {}, records: {} },
};

const usual = { isolation: "process", reserved: [], grants: {} };
export const services = {
  fs: {
    ...usual,
    targets: "path",
    ops: {
      read: { readOnly: true },
      list: { readOnly: true },
      write: {},
      rename: { otherTargets: ["to"], subtree: true },
    },
    reserved: ["ab/ab/a"],
    mount: { root: "/data", readOps: ["read", "list"], protect: [] },
  },
  web: { ...usual, targets: "url", ops: { fetch: {}, request: {}, connect: {} } },
  names: {
    ...usual,
    targets: "name",
    ops: { get: {}, put: {}, any: { wildcard: true } },
    grants: {
      own: { service: "fs", ops: ["read", "write"], budget: { calls: 2 }, delegate: 1 },
      brief: { service: "web", ops: ["fetch"], ttlMs: 4 },
    },
  },
};

export const programs = { p: { isolation: "process" }, i: { isolation: "isolate" } };
