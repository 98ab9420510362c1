import { render } from "preact";
import { inert } from "../../../runtime/text.ts";
import type { ReportData } from "../data.ts";
import { Report } from "./report.tsx";
import "./style.css";

const data: ReportData = JSON.parse(document.getElementById("data")?.textContent ?? "");

document.title = `Nucleus run ${inert(data.run)}`;
render(<Report data={data} />, document.body.appendChild(document.createElement("main")));
