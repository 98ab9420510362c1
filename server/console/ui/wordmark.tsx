export const Wordmark = () => (
  <span class="wordmark">
    <img src="icon.svg" alt="" />
    Nucleus
  </span>
);
