/** The token goes from this form to `api.ts`. Its fields are those that a password manager knows. */
import { useAction } from "./hooks.ts";
import { Button, Failure, Field } from "./ui/index.ts";
import { Wordmark } from "./ui/wordmark.tsx";

interface SignInProps {
  /** Why the person is here again. */
  why?: string;
  onToken(token: string): Promise<void>;
}

export function SignIn({ why, onToken }: SignInProps) {
  const { busy, error, run } = useAction();
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const token = String(new FormData(event.currentTarget as HTMLFormElement).get("token")).trim();
    void run(async () => {
      if (!/^[!-~]+$/.test(token))
        throw new Error("A token is one word of ASCII letters, digits and signs. Copy it again, by itself.");
      await onToken(token);
    });
  }
  return (
    <main class="sign-in stack loose">
      <h1>
        <Wordmark />
      </h1>
      <p class="prose quiet">Agents that can use, and pass on, only what they hold.</p>
      {/* With any other method, a submission that no script stopped would put the token in the address. */}
      <form class="card stack" method="post" onSubmit={submit}>
        <input name="username" autocomplete="username" value="nucleus" hidden readOnly />
        <Field label="Token">
          <input name="token" type="password" autocomplete="current-password" required autofocus />
        </Field>
        <Failure error={error ?? why} />
        <Button type="submit" look="primary" busy={busy}>
          Sign in
        </Button>
      </form>
      <p class="meta">
        Your operator makes a token with <code>nucleus token create</code>. This page keeps it in memory only,
        so a reload asks for it again: a password manager can fill it in.
      </p>
    </main>
  );
}
