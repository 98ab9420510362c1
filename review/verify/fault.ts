export interface Fault {
  kind:
    | "seal"
    | "key"
    | "changed"
    | "dropped"
    | "added"
    | "reordered"
    | "cut"
    | "rechained"
    | "resaved"
    | "missing"
    | "extra"
    | "replay"
    | "access"
    | "unreadable";
  /** Relative to the run's folder, or an access log as it was named. */
  file: string;
  line?: number;
  message: string;
}
