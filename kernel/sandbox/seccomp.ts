/** The seccomp filter, as classic BPF. It removes calls that no guest needs and that kernel exploits favour. */
import { Buffer } from "node:buffer";
import { constants } from "node:os";

const architectures = {
  x64: { column: 0, audit: 0xc000003e },
  arm64: { column: 1, audit: 0xc00000b7 },
} as const;

/** A call's number on x86-64, then on arm64 if it exists there. */
type Numbers = readonly [x64: number, arm64?: number];

const refused: Record<string, Numbers> = {
  ptrace: [101, 117],
  process_vm_readv: [310, 270],
  process_vm_writev: [311, 271],
  pidfd_getfd: [438, 438],
  mount: [165, 40],
  umount2: [166, 39],
  pivot_root: [155, 41],
  chroot: [161, 51],
  open_tree: [428, 428],
  move_mount: [429, 429],
  fsopen: [430, 430],
  fsconfig: [431, 431],
  fsmount: [432, 432],
  fspick: [433, 433],
  mount_setattr: [442, 442],
  open_by_handle_at: [304, 265],
  unshare: [272, 97],
  setns: [308, 268],
  add_key: [248, 217],
  request_key: [249, 218],
  keyctl: [250, 219],
  bpf: [321, 280],
  perf_event_open: [298, 241],
  userfaultfd: [323, 282],
  modify_ldt: [154],
  syslog: [103, 116],
  acct: [163, 89],
  quotactl: [179, 60],
  swapon: [167, 224],
  swapoff: [168, 225],
  reboot: [169, 142],
  kexec_load: [246, 104],
  kexec_file_load: [320, 294],
  init_module: [175, 105],
  finit_module: [313, 273],
  delete_module: [176, 106],
};

/** A filter cannot see the arguments of these. ENOSYS makes libraries fall back to calls that it can see. */
const hidden: Record<string, Numbers> = {
  clone3: [435, 435],
  openat2: [437, 437],
  io_uring_setup: [425, 425],
};

/** Calls that take a file mode, and the position of that argument. */
const modeAt: Record<string, [Numbers, number]> = {
  chmod: [[90], 1],
  fchmod: [[91, 52], 1],
  fchmodat: [[268, 53], 2],
  fchmodat2: [[452, 452], 2],
  creat: [[85], 1],
  open: [[2], 2],
  openat: [[257, 56], 3],
  mknod: [[133], 1],
  mknodat: [[259, 33], 2],
};

const clone: Numbers = [56, 220];
const ioctl: Numbers = [16, 29];
const socket: Numbers = [41, 198];
const socketpair: Numbers = [53, 199];
const setuidOrSetgid = 0o6000;
const newNamespaces = 0x7e020000;
const terminalInjection = { TIOCSTI: 0x5412, TIOCLINUX: 0x541c };
/** Others, such as vsock, reach past a network namespace. */
const socketFamilies = { inet: 2, inet6: 10, netlink: 16 };
const unixFamily = 1;
/** Of a pair of sockets, only datagram ones can be turned to another address. Linux takes raw to mean the same. */
const pairTypes = { stream: 1, seqpacket: 5 };
const x32Bit = 0x40000000;

type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];
const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const loadArgument = (index: number) => load(16 + 8 * index);
const keepBits = (mask: number): Instruction => [0x54, 0, 0, mask];
const give = (action: number): Instruction => [0x06, 0, 0, action];
const allow = give(0x7fff0000);
const kill = give(0x80000000);
const fail = (errno: number) => give(0x00050000 | errno);
const when = (test: number, operand: number, body: Instruction[]): Instruction[] => [
  [test, 0, body.length, operand],
  ...body,
];
const [equals, atLeast, hasBits] = [0x15, 0x35, 0x45];

export function buildSeccompFilter(arch: string, unixSockets: boolean): Buffer {
  if (arch !== "x64" && arch !== "arm64")
    throw new Error(`there is no seccomp filter for ${arch}: use x86-64 or arm64`);
  const { column, audit } = architectures[arch];
  const { EPERM, ENOSYS, EAFNOSUPPORT } = constants.errno;

  const on = (numbers: Numbers, body: Instruction[]) => {
    const number = numbers[column];
    return number === undefined ? [] : when(equals, number, body);
  };
  const refuseBits = (index: number, bits: number) => [
    loadArgument(index),
    ...when(hasBits, bits, [fail(EPERM)]),
    allow,
  ];
  const each = (values: Record<string, number>, action: Instruction) =>
    Object.values(values).flatMap((value) => when(equals, value, [action]));

  const program: Instruction[] = [
    load(4),
    [equals, 1, 0, audit],
    kill,
    load(0),
    ...when(atLeast, x32Bit, [fail(ENOSYS)]),
    ...Object.values(modeAt).flatMap(([numbers, index]) => on(numbers, refuseBits(index, setuidOrSetgid))),
    ...on(clone, refuseBits(0, newNamespaces)),
    ...on(ioctl, [loadArgument(1), ...each(terminalInjection, fail(EPERM)), allow]),
    ...on(socket, [
      loadArgument(0),
      ...each(socketFamilies, allow),
      ...when(equals, unixFamily, [unixSockets ? allow : fail(EPERM)]),
      fail(EAFNOSUPPORT),
    ]),
    ...on(socketpair, [loadArgument(1), keepBits(0xf), ...each(pairTypes, allow), fail(EPERM)]),
    ...Object.values(refused).flatMap((numbers) => on(numbers, [fail(EPERM)])),
    ...Object.values(hidden).flatMap((numbers) => on(numbers, [fail(ENOSYS)])),
    allow,
  ];

  const filter = Buffer.alloc(program.length * 8);
  for (const [index, [code, ifTrue, ifFalse, operand]] of program.entries()) {
    filter.writeUInt16LE(code, index * 8);
    filter.writeUInt8(ifTrue, index * 8 + 2);
    filter.writeUInt8(ifFalse, index * 8 + 3);
    filter.writeUInt32LE(operand, index * 8 + 4);
  }
  return filter;
}
