const ofRun = "run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE";

/**
 * What can be large is in `run_parts`, since SQLite writes a changed row whole. A run's events are too many to go in
 * one step with it, so retention removes them afterwards.
 */
export const runTables = `CREATE TABLE runs (
  seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, kind TEXT NOT NULL, title TEXT NOT NULL DEFAULT '',
  status TEXT NOT NULL, ok INTEGER, error TEXT, person TEXT NOT NULL, created TEXT NOT NULL, updated TEXT NOT NULL,
  ms INTEGER NOT NULL DEFAULT 0, since INTEGER, crashes INTEGER NOT NULL DEFAULT 0, resumes INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX runs_by_project ON runs (project, seq);
CREATE TABLE run_parts (${ofRun}, name TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (run, name)) STRICT;
CREATE TABLE attempts (
  ${ofRun}, number INTEGER NOT NULL, token TEXT NOT NULL, person TEXT NOT NULL, status TEXT NOT NULL, began TEXT NOT NULL,
  ended TEXT, allowance INTEGER NOT NULL, spent INTEGER NOT NULL DEFAULT 0, process TEXT, PRIMARY KEY (run, number)
) STRICT;
CREATE TABLE run_records (
  ${ofRun}, id TEXT NOT NULL, attempt INTEGER NOT NULL, open INTEGER NOT NULL DEFAULT 1, PRIMARY KEY (run, id)
) STRICT;
CREATE TABLE messages (
  ${ofRun}, id INTEGER NOT NULL, person TEXT NOT NULL, at TEXT NOT NULL, state TEXT NOT NULL, text TEXT NOT NULL, answer TEXT,
  PRIMARY KEY (run, id)
) STRICT;
CREATE INDEX messages_unanswered ON messages (run, id) WHERE state IN ('queued', 'working');
CREATE TABLE events (run TEXT NOT NULL, id INTEGER NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (run, id)) STRICT;
CREATE TABLE approvals (
  seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, ${ofRun}, project TEXT NOT NULL, person TEXT NOT NULL, state TEXT NOT NULL,
  asked TEXT NOT NULL, expires TEXT NOT NULL, decider TEXT, summary TEXT NOT NULL, call TEXT NOT NULL
) STRICT;
CREATE INDEX approvals_by_state ON approvals (state, seq);
CREATE INDEX approvals_by_run ON approvals (run, state);`;
