/** The stub that runs a module inside either sandbox. It is a convenience: the kernel trusts none of it. */
import { failure, failureOf, NucleusError, type Outcome } from "../errors.ts";
import type { HandleInfo, KernelMessage, StartMessage } from "../protocol.ts";
import type { Handle, ProcessContext, ServiceDefinition } from "../types.ts";
import { createAdoptions } from "./adoptions.ts";
import { createAnswers } from "./answers.ts";
import { createChildren } from "./children.ts";
import { asService, interfaceOf } from "./definition.ts";
import { createHandles } from "./handles.ts";
import { createLink, type Port } from "./link.ts";

/** What a bundle evaluates to: a function that runs the module and hands over its default export. */
export type Bundle = (require: (id: string) => unknown, exported: (value: unknown) => void) => Promise<void>;

const maxLogLength = 8192;

export function createGuest(port: Port, bundle: Bundle, require: (id: string) => unknown) {
  const link = createLink(port);
  const handles = createHandles(link);
  const children = createChildren(link, handles);
  const answers = createAnswers(link, handles, surroundings);
  const adoptions = createAdoptions(link);
  const served = new Map<string, ServiceDefinition>();
  let ownService: ServiceDefinition | undefined;
  let identity: StartMessage;

  function surroundings(known: Record<string, Handle>): ProcessContext & { folders: Record<string, string> } {
    return {
      run: identity.run,
      process: identity.process,
      settings: identity.settings,
      folders: identity.folders,
      handles: known,
      handle: (which) => known[which] ?? handles.handle(which),
      granted: handles.granted,
      adopted: adoptions.next,
      revoked: handles.revoked,
      spawn: (program, options) => children.spawn(program, options, known),
      async serve(name, definition) {
        const service = asService(definition);
        const server = handles.forKernel("serve", name, known);
        const { handle } = await server.call<HandleInfo>("serve", name, { interface: interfaceOf(service) });
        served.set(name, service);
        return handles.handle(handle);
      },
    };
  }

  function exit(outcome: Outcome): void {
    try {
      link.send({ t: "exit", outcome });
    } catch (error) {
      link.send({ t: "exit", outcome: failureOf(error) });
    }
  }
  const crash = (error: unknown) => exit(failureOf(error));

  async function start(message: StartMessage): Promise<void> {
    identity = message;
    handles.add(message.handles);
    let main: unknown;
    await bundle(require, (value) => {
      main = value;
    });
    // The built-in that runs plugins is told its service by its spawn.
    main = Object(main).serviceFor?.(message.args) ?? main;
    if (message.role === "program" && typeof main === "function") {
      exit({ ok: true, value: await main({ ...surroundings(handles.named), args: message.args ?? {} }) });
    } else if (message.role === "program" && !(message.process.includes("/") && "ops" in Object(main))) {
      throw new NucleusError("invalid", "a program's default export is an async function");
    } else {
      ownService = asService(main);
      link.send({ t: "offer", interface: interfaceOf(ownService) });
    }
  }

  function receive(frame: string): void {
    const message = JSON.parse(frame) as KernelMessage;
    switch (message.t) {
      case "start":
        return void start(message).catch(crash);
      case "reply":
        return link.replied(message.id, message.outcome);
      case "granted":
        return handles.add(message.handles);
      case "began":
        return handles.began(message.id, message.call);
      case "adopted": {
        const { t: _, id, ...info } = message;
        return adoptions.add(id, info);
      }
      case "moved":
        return answers.moved(message.id, message.caller);
      case "revoked":
        return handles.markDead(message.handle);
      case "childOffers":
        return children.offered(message.child, message.interface);
      case "childEnded":
        return children.ended(message.child, message.outcome);
      case "cancel":
        return answers.cancel(message.id);
      case "probe":
        return link.send({ t: "heeded", id: message.id });
      case "request": {
        const service = served.get(message.service) ?? ownService;
        if (service) return answers.accept(service, message);
        const outcome = failure("unavailable", `${identity.process} does not answer calls`);
        return link.send({ t: "answer", id: message.id, outcome });
      }
      default:
        if (typeof message.id === "number") return handles.receive(message.id, message);
        return answers.receive(message.id, message);
    }
  }

  return {
    receive,
    crash,
    sever: link.sever,
    log: (text: string) => link.send({ t: "log", text: text.slice(0, maxLogLength) }),
  };
}
