import "katex/dist/katex.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/surfaces.css";
import { render } from "preact";
import { useState } from "preact/hooks";
import type { Caller } from "../../runtime/hosting/shapes.ts";
import { signIn, signOut } from "./api.ts";
import { Frame } from "./frame.tsx";
import { SignIn } from "./sign-in.tsx";

const refused = "The server no longer takes your token. It may have been revoked: ask your operator.";

function Console() {
  const [{ caller, why }, setState] = useState<{ caller?: Caller; why?: string }>({});
  function leave(why?: string): void {
    signOut();
    document.title = "Nucleus";
    setState({ why });
  }
  if (caller) return <Frame caller={caller} onSignOut={() => leave()} />;
  const onToken = async (token: string) => setState({ caller: await signIn(token, () => leave(refused)) });
  return <SignIn {...{ why, onToken }} />;
}

render(<Console />, document.body.appendChild(document.createElement("div")));
