/** What surrounds every page: the navigation, and who is signed in. */
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { may } from "../../runtime/hosting/access.ts";
import type { Project } from "../../runtime/hosting/projects/shapes.ts";
import type { InboxItem } from "../../runtime/hosting/runs/shapes.ts";
import type { Caller } from "../../runtime/hosting/shapes.ts";
import { compact, whole } from "./format.ts";
import { SessionContext, useLoad } from "./hooks.ts";
import { Page, type PageProps } from "./pages.tsx";
import { hrefs, useRoute } from "./routes.ts";
import { Button, Failure, Meter } from "./ui/index.ts";
import { Wordmark } from "./ui/wordmark.tsx";
import "./frame.css";

function Account({ me: { person, role, budget, spent }, onSignOut }: { me: Caller; onSignOut(): void }) {
  return (
    <section class="account" aria-label="Account">
      <p>
        <strong>{person}</strong> {role !== person && <span class="quiet">{role}</span>}
      </p>
      {budget !== undefined && <Meter label="Budget spent" value={spent} max={budget} />}
      {role !== "reviewer" && (
        <p class="meta" title={whole(spent)}>
          {compact(spent)} {budget !== undefined && `of ${compact(budget)} `}model tokens spent or reserved
        </p>
      )}
      <p class="row">
        <Button small onClick={onSignOut}>
          Sign out
        </Button>
        {/* In this tab, they would end the session. */}
        <a href="docs" target="_blank" rel="noreferrer">
          API
        </a>
        <a href="licences.txt" target="_blank" rel="noreferrer">
          Licences
        </a>
      </p>
    </section>
  );
}

/** A fault in one page leaves the navigation working, and the person signed in. */
function Guarded(props: PageProps) {
  const [error, retry] = useErrorBoundary((thrown) => console.error(thrown));
  return error ? <Failure error={`This page failed: ${error.message}`} retry={retry} /> : <Page {...props} />;
}

export function Frame({ caller, onSignOut }: { caller: Caller; onSignOut(): void }) {
  const route = useRoute();
  const works = may(caller, "work");
  const account = useLoad<Caller>("/me", { everyMs: 15_000 });
  const projects = useLoad<{ projects: Project[] }>(works ? "/projects" : undefined, { everyMs: 15_000 });
  const inbox = useLoad<{ approvals: InboxItem[] }>(works ? "/approvals?state=waiting" : undefined, {
    everyMs: 3000,
    hidden: true,
  });
  const me = account.value ?? caller;
  const refresh = () => [account, projects, inbox].map(({ reload }) => reload());
  const waiting = inbox.value?.approvals.filter(({ mayDecide }) => mayDecide).length ?? 0;
  useEffect(() => {
    document.title = document.title.replace(/^(\(\d+\) )?/, waiting > 0 ? `(${waiting}) ` : "");
  }, [waiting]);

  const [menuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const [section = works ? "" : "records"] = route.parts;
  const place = section === "approvals" ? section : route.parts.slice(0, 2).join("/");
  useEffect(() => {
    setMenuOpen(false);
    scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [place]);

  const here = `#/${section === "projects" ? place : section}`;
  const link = (href: string, label: string, count = 0) => (
    <a
      key={href}
      class="place"
      onClick={() => setMenuOpen(false)}
      href={href}
      aria-current={href === here ? "page" : undefined}
    >
      <span>{label}</span> {count > 0 && <span class="count">{count}</span>}
    </a>
  );
  return (
    <SessionContext.Provider value={{ me, refresh }}>
      <div class="frame">
        <header class={menuOpen ? "side open" : "side"}>
          <button type="button" class="button skip" onClick={() => main.current?.focus()}>
            Skip to the page
          </button>
          <div class="side-top">
            <a href={hrefs.home}>
              <Wordmark />
            </a>
            <Button aria-expanded={menuOpen} onClick={() => setMenuOpen(!menuOpen)}>
              Menu {waiting > 0 && <span class="count">{waiting}</span>}
            </Button>
          </div>
          <nav aria-label="Console">
            {works && link(hrefs.home, "Projects")}
            {works && link(hrefs.approvals, "Approvals", waiting)}
            {link(hrefs.records, "Records")}
            {may(me, "review") && link(hrefs.ledger, "Ledger")}
          </nav>
          <nav class="side-projects" aria-label="Projects">
            {projects.value?.projects.map(({ name }) => link(hrefs.project(name), name))}
          </nav>
          <Account {...{ me, onSignOut }} />
        </header>
        <main ref={main} class="page stack loose" tabIndex={-1}>
          <Guarded key={place} {...{ route, projects, inbox }} />
        </main>
        <p class="unseen" role="status">
          {waiting > 0 && `Calls that wait for your approval: ${waiting}`}
        </p>
      </div>
    </SessionContext.Provider>
  );
}
