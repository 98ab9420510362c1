import "./styles/page.css";
import "./styles/prose.css";
import "./styles/views.css";
import "./styles/chat.css";
import "./styles/processes.css";

export { RunPage } from "./page.tsx";
export { StartRun } from "./start/index.tsx";
