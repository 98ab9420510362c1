import { callerSchema } from "../../runtime/hosting/shapes.ts";
import type { Metrics } from "../metrics.ts";
import { type Api, route } from "../route.ts";

const tag = "server";

export function addServerRoutes(api: Api, { registry }: Metrics): void {
  route(
    api,
    "GET /me",
    { tag, summary: "The token's person, role, projects and budget", needs: "see", gives: callerSchema },
    ({ caller }) => caller,
  );
  route(
    api,
    "GET /metrics",
    { tag, summary: "Metrics, for Prometheus", needs: "measure", gives: "text/plain", prefix: "" },
    async ({ context }) =>
      context.body(await registry.metrics(), 200, { "Content-Type": registry.contentType }),
  );
}
