import { messageOf } from "../sdk/errors.ts";

interface Listeners<Event> {
  onEvent?(event: Event): void;
  onWarning?(message: string): void;
}

/** Events are sent from inside the kernel's turn, which a listener's fault must not break. */
export const listenerOf =
  <Event>(options: Listeners<Event>) =>
  (event: Event): void => {
    try {
      options.onEvent?.(event);
    } catch (error) {
      (options.onWarning ?? process.emitWarning)(`onEvent threw: ${messageOf(error)}`);
    }
  };
