/** The assistant's presence. Its colour and motion repeat a state that is also given in words. */
export function Orb({ state }: { state: string }) {
  return (
    <span class="orb" data-state={state} aria-hidden="true">
      <i />
      <i />
      <i />
      <i />
      <i />
    </span>
  );
}
