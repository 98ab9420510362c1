/** Why bubblewrap could not confine, and what to do about it. */

const appArmorProfile = (bwrap: string): string =>
  [
    "abi <abi/4.0>,",
    "include <tunables/global>",
    `profile nucleus-bwrap "${bwrap}" flags=(unconfined) {`,
    "  userns,",
    "}",
  ].join("\n");

const appArmorCure = (bwrap: string) =>
  [
    "Save this as /etc/apparmor.d/nucleus-bwrap, then run: sudo apparmor_parser -r /etc/apparmor.d/nucleus-bwrap",
    "",
    appArmorProfile(bwrap),
  ].join("\n");

const containerFlags = "--security-opt seccomp=unconfined --security-opt apparmor=unconfined";

const faults: { sign: RegExp; cause: string; cure(bwrap: string): string }[] = [
  {
    sign: /RTM_NEWADDR|RTM_NEWLINK/,
    cause:
      "it may not set up the sandbox's loopback interface. On Ubuntu 24.04 and later, AppArmor forbids that",
    cure: appArmorCure,
  },
  {
    sign: /[ug]id[ _]map/,
    cause:
      "it may not write the sandbox's uid map. On Ubuntu 24.04 and later, AppArmor restricts user namespaces",
    cure: appArmorCure,
  },
  {
    sign: /mount proc/i,
    cause: "it may not mount /proc, as happens in a container that masks parts of it",
    cure: () =>
      "Start the container with --security-opt systempaths=unconfined (Docker) or --security-opt unmask=ALL (Podman). " +
      "In a systemd unit, turn off ProtectKernelTunables, ProtectKernelLogs and ProtectHostname.",
  },
  {
    sign: /new namespace|unshare failed|Failed to make \/ slave|cannot change root filesystem propagation/,
    cause: "this host does not let it create namespaces",
    cure: () =>
      "Set the sysctl user.max_user_namespaces above 0, and kernel.unprivileged_userns_clone to 1 if it exists. " +
      `Start a container with ${containerFlags}.`,
  },
  {
    sign: /Unknown option|setuid/,
    cause: "this bubblewrap is too old, or is installed setuid",
    cure: () => "Install bubblewrap 0.10 or later without the setuid bit, and name it in NUCLEUS_BWRAP.",
  },
  {
    sign: /(unshare|mount|nsenter): (not found|No such file)/,
    cause: "a tool from util-linux is missing",
    cure: () => "Install the packages util-linux and mount.",
  },
  {
    sign: /was killed by SIG/,
    cause: "something killed a helper as it started",
    cure: () => "Try again. If it recurs, see whether the host is out of memory.",
  },
  {
    sign: /Permission denied/,
    cause:
      "it cannot reach a file that it must mount. A sandbox has none of root's power over other users' folders",
    cure: () => "Run Nucleus as the user who owns that path, or move it.",
  },
];

/** `output` is what the sandbox printed before any guest code ran. */
export function diagnose(output: string, bwrap: string): string {
  const fault = faults.find(({ sign }) => sign.test(output));
  return [
    `bubblewrap (${bwrap}) cannot confine here${fault ? `: ${fault.cause}` : ""}.`,
    `It said: ${output.trim() || "nothing"}`,
    fault?.cure(bwrap) ?? "Run nucleus doctor to check the host.",
  ].join("\n");
}
