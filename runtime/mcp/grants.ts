/** The agent's handles on one server. No tool is covered by two, so a budget or an `ask` has no way around it. */
import type { RootGrant } from "../../kernel/core/policy.ts";
import { toolsetOps } from "../../sdk/toolsets.ts";
import { everyTool, type McpServer } from "../settings/mcp.ts";

export function toolGrants(
  service: string,
  server: McpServer,
  onlyReading: boolean,
): Record<string, RootGrant> {
  const { tools = [everyTool], disabledTools = [], autoApprove = [], readOnly = [], budget } = server;
  const budgets = new Map(Object.entries(server.toolBudgets ?? {}));
  const has = (list: string[], tool: string) => list.includes(tool) || list.includes(everyTool);
  const isOpen = tools.includes(everyTool) && !onlyReading && !disabledTools.includes(everyTool);
  const asksForOthers = !autoApprove.includes(everyTool);
  const named = [...new Set([...tools, ...autoApprove, ...readOnly, ...budgets.keys()])].filter(
    (tool) =>
      tool !== everyTool &&
      has(tools, tool) &&
      !has(disabledTools, tool) &&
      (!onlyReading || readOnly.includes(tool)),
  );
  const budgeted = named.filter((tool) => budgets.has(tool));
  const free = named.filter((tool) => !budgets.has(tool) && has(autoApprove, tool));
  const asked = named.filter((tool) => !budgets.has(tool) && !has(autoApprove, tool));

  const on = (ops: string[], own = budget): RootGrant => ({
    ...{ service, ops, scope: ops, budget: own },
    ask: ops.filter((tool) => !has(autoApprove, tool)),
  });
  const rest: RootGrant = {
    ...{ service, ops: [toolsetOps.any], budget },
    except: [...disabledTools, ...budgeted, ...free],
    ask: asksForOthers ? [toolsetOps.any] : [],
  };
  const grants: [string, RootGrant][] = [
    [service, isOpen ? rest : on(asked)],
    [`${service}--auto`, on(free)],
    ...budgeted.map((tool, index): [string, RootGrant] => [
      `${service}--tool-${index + 1}`,
      on([tool], budgets.get(tool)),
    ]),
  ];
  return Object.fromEntries(grants.filter(([, { ops }]) => ops.length > 0));
}
