/** All that jobs need of Temporal. Only ids, digests and short reasons pass through it. */

export interface JobName {
  job: string;
  /** Of `job.json`, so that a worker runs what was submitted, whatever the shared folder holds by then. */
  digest: string;
}

export interface TaskName extends JobName {
  task: number;
}

export interface JobEnding {
  /** Why it ended before every task had run. */
  stopped?: string;
  /** A worker would not, or could not, run it. */
  refused?: boolean;
}

/** The submitter's side. */
export interface Dispatcher {
  /** Does nothing if the job is known. Settles when it has ended, and outlasts an outage of the server. */
  run(name: JobName, total: number, concurrency: number | undefined, signal: AbortSignal): Promise<JobEnding>;
  /** Has its running tasks sealed, and starts no more. */
  cancel(name: JobName, ended: AbortSignal): Promise<void>;
  /** Why nothing can run just now, if that is so. */
  obstacle(): Promise<string | undefined>;
}

export interface Cluster {
  dispatcher: Dispatcher;
  shared: string;
  /** The files of the connection's keys. */
  keyFiles: string[];
}

/** `late` means that no worker was free in time. */
export type Arrival = "ready" | "late" | "failed";

/** Another worker, which makes moves for a search. Messages are the digests of blobs. */
export interface Helper {
  arrival: Promise<Arrival>;
  /** Gives nothing if it has left or was lost. */
  ask(message: string): Promise<string | undefined>;
  /** Settles when it has ended, and its records are back. */
  ended: Promise<void>;
  dismiss(): void;
}

/** The helper's side: hands in its last answer, and waits for the next message. Nothing means that it may leave. */
export type Take = (answer?: string) => Promise<string | undefined>;
