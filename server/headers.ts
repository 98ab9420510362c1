/** What tells a browser how little a response may do. */

const policy = (...allowed: string[]) =>
  ["default-src 'none'", ...allowed, "base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'"].join(
    "; ",
  );

/** Nothing inline runs, and nothing comes from another host or goes to one. */
const onlyOurOwn = [
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  "img-src 'self' data:",
  "connect-src 'self'",
];

export const docsPolicy = policy(...onlyOurOwn);
/** The browser also refuses to turn any string into markup, so no mistake of ours can do that to a model's text. */
export const consolePolicy = policy(
  ...onlyOurOwn,
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
);

/** Every response starts with these. The sandbox keeps a project's file inert, even if a browser were to show it. */
export const usualHeaders = new Map([
  ["Cache-Control", "no-store"],
  ["Content-Security-Policy", policy("sandbox")],
  ["Cross-Origin-Opener-Policy", "same-origin"],
  ["Cross-Origin-Resource-Policy", "same-origin"],
  ["Permissions-Policy", "camera=(), geolocation=(), microphone=()"],
  ["Referrer-Policy", "no-referrer"],
  ["X-Content-Type-Options", "nosniff"],
  ["X-DNS-Prefetch-Control", "off"],
  ["X-Frame-Options", "DENY"],
]);
