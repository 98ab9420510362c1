/** Loading, polling and acting. */
import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Caller } from "../../runtime/hosting/shapes.ts";
import { ApiError, api } from "./api.ts";

export interface Loading<Value> {
  /** The latest that loaded. It stays through a reload and a passing failure. */
  value?: Value;
  error?: Error;
  reload(): void;
}

export const asError = (thrown: unknown): Error =>
  thrown instanceof Error ? thrown : new Error(String(thrown));

export interface LoadOptions<Value> {
  /** Loads again this long after each answer, while the page is in view. */
  everyMs?: number | ((value: Value | undefined) => number | undefined);
  /** Goes on while it is not in view too. */
  hidden?: boolean;
  /** The default reads JSON. */
  read?(at: string, signal: AbortSignal): Promise<Value>;
}

/** Loads a path of the API, and again when it changes. With no path it loads nothing. */
export function useLoad<Value>(at: string | undefined, options: LoadOptions<Value> = {}): Loading<Value> {
  const [state, setState] = useState<{ at?: string; value?: Value; error?: Error }>({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((count) => count + 1);
  const { everyMs, hidden, read = api.get<Value> } = options;

  useEffect(() => {
    if (at === undefined) return;
    const leaving = new AbortController();
    const settle = (next: Parameters<typeof setState>[0]) => leaving.signal.aborted || setState(next);
    read(at, leaving.signal).then(
      (value) => settle({ at, value }),
      (thrown) => {
        const [error, keeps] = [asError(thrown), thrown instanceof ApiError && thrown.passing];
        settle((earlier) => ({ at, error, value: keeps && earlier.at === at ? earlier.value : undefined }));
      },
    );
    return () => leaving.abort();
  }, [at, round]);

  const { value, error } = state.at === at ? state : { value: undefined, error: undefined };
  const wait = typeof everyMs === "function" ? everyMs(value) : everyMs;
  useEffect(() => {
    if (wait === undefined || at === undefined || state.at !== at) return;
    const onReturn = () => document.hidden || reload();
    const timer = setTimeout(hidden ? reload : onReturn, wait);
    document.addEventListener("visibilitychange", onReturn);
    return () => {
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", onReturn);
    };
  }, [state, wait, at]);

  return { value, error, reload };
}

export interface Action {
  busy: boolean;
  error?: Error;
  /** Does nothing while earlier work is under way. It yields whether the work succeeded. */
  run(work: () => Promise<unknown>): Promise<boolean>;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false });
  const working = useRef(false);
  async function run(work: () => Promise<unknown>): Promise<boolean> {
    if (working.current) return false;
    working.current = true;
    setState({ busy: true });
    let error: Error | undefined;
    try {
      await work();
    } catch (thrown) {
      error = asError(thrown);
    }
    working.current = false;
    setState({ busy: false, error });
    return !error;
  }
  return { ...state, run };
}

/** The time, renewed so often. */
export function useNow(everyMs = 1000): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

export interface Session {
  me: Caller;
  /** Loads the navigation's projects, count of approvals and budget again. */
  refresh(): void;
}
export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("nobody is signed in.");
  return session;
}
