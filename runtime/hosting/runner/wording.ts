/** The runtime advises a person at a terminal. A server's member has no terminal, and no flags. */
const hosted: [RegExp, string][] = [
  [/\S*--print-config:\d+:\d+: /g, "the server's settings: "],
  [
    / is ignored until you have read it and run: nucleus trust/,
    " is ignored: an operator sets what a project's runs may do",
  ],
  [/Read it, and run: nucleus trust.*/, "An operator must move it out of the project"],
  [
    /Run nucleus init, or pass --base-url URL and --model ID/,
    "An operator must add one to the server's settings",
  ],
  [/nucleus init sets one up/, "An operator can add one"],
  [/(?:[Rr]un:? )?nucleus setup (\w+)(?: installs it)?/, 'An operator installs it with "nucleus setup $1"'],
  [/wait for nucleus memory consolidate/, "are not read"],
  [/Pass --no-model/, "Start it without a model"],
  [/ Leave --resume out to begin again\./, " Start a new run."],
  [/with --model, or with "model" in the settings/, "for the run"],
  [/with --test-command/, "as the run's test command"],
  [/--statement needs/, "a statement needs"],
];

export const reworded = (message: string): string =>
  hosted.reduce((text, [advice, instead]) => text.replace(advice, instead), message);
