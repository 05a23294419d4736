import { Icon } from '../components/Icon';
import { saveAs } from '../protocol/download';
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
    session.attempt(async () =>
      saveAs(`sayso-${thread}.${extension}`, await session.api.fetch(`threads/${thread}/export?format=${format}`, {})),
    );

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
