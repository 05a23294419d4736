import { Icon } from '../components/Icon';
import type { Session } from '../state/session';
import { strings } from '../strings';

interface Props {
  session: Session;
  thread?: string;
  onDelete(): void;
  /** For a view with no other way to its settings. */
  onSettings?(): void;
}

export function ThreadMenu({ session, thread, onDelete, onSettings }: Props) {
  const words = strings.thread;
  const closing = { popovertarget: 'thread-menu', popovertargetaction: 'hide' } as const;
  const save = (format: string, extension: string) =>
    session.attempt(async () => {
      const response = await session.api.fetch(`threads/${thread}/export?format=${format}`, {});
      const href = URL.createObjectURL(await response.blob());
      Object.assign(document.createElement('a'), { href, download: `sayso-${thread}.${extension}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000); // the download reads it in its own time
    });

  return (
    <>
      <button class="button quiet round" popovertarget="thread-menu" aria-label={words.menu} title={words.menu}>
        <Icon name="more" />
      </button>
      <div id="thread-menu" class="options" popover="auto">
        {onSettings && (
          <button class="row" {...closing} onClick={onSettings}>
            {strings.settings.title}
          </button>
        )}
        {thread && (
          <>
            <button class="row" {...closing} onClick={() => save('markdown', 'md')}>
              {words.markdown}
            </button>
            <button class="row" {...closing} onClick={() => save('json', 'json')}>
              {words.json}
            </button>
            <button class="row bad" {...closing} onClick={onDelete}>
              {words.delete}
            </button>
          </>
        )}
      </div>
    </>
  );
}
