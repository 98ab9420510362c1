export { jobs as projectChores } from "../../runtime/hosting/projects/jobs.ts";
