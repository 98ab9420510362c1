/** Fills each `{{name}}` of a prompt once, so that no value is read as a template. */
export const filled = (template: string, values: Record<string, string>): string =>
  template.replace(/\{\{(\w+)\}\}/g, (whole, name: string) => values[name] ?? whole).trim();
