import { startTemporal } from "../../scripts/temporal-server.ts";

export default async function setup({ provide }) {
  const server = await startTemporal();
  provide("temporal", server.address);
  return server.stop;
}
