/** What to change when a server that runs elsewhere does not start in a sandbox. The first that matches is given. */
const cures: [sign: RegExp, cure: string][] = [
  [/its handles show no folder/, 'Add its "cwd" to its "read" or "write".'],
  [
    /^ended with status 12[67]\b/,
    'Its program, or that program\'s interpreter, is not in its sandbox. Write the full path in "command", and add the folder that it is installed in to "read".',
  ],
  [
    /\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED|E403|403 Forbidden|name resolution|dns error|tunnel error)\b/,
    'It reaches no host but those in its "hosts", through HTTP_PROXY and HTTPS_PROXY. Add the one that it needs.',
  ],
  [/EROFS|Read-only file system/i, 'It may change only /tmp and what is in its "write". Add that folder.'],
  [
    /MODULE_NOT_FOUND|Cannot find (module|package)|No module named|ENOENT|No such file|not accessible|are accessible/i,
    'It sees only its own program and what is in its "read" and "write". Add the folder of its code, its packages or its data.',
  ],
];

export const cureFor = (said: string): string => cures.find(([sign]) => sign.test(said))?.[1] ?? "";
