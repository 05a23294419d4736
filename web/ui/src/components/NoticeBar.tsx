import type { Notice } from '../state/session';
import { strings } from '../strings';
import { Icon } from './Icon';

interface Props {
  notice: Notice;
  onDismiss?(): void;
  /** Opens this conversation in a tab of its own. */
  onNewTab?(): void;
}

export function NoticeBar({ notice, onDismiss, onNewTab }: Props) {
  return (
    <div class="notice-bar" role="alert">
      <Icon name="info" />
      <p>
        {notice.title && <strong>{notice.title}</strong>}
        <bdi>{notice.text}</bdi>
        {notice.newTab && onNewTab && (
          <button class="button small" onClick={onNewTab}>
            {strings.newTab}
          </button>
        )}
      </p>
      {onDismiss && (
        <button class="button quiet round" aria-label={strings.dismiss} onClick={onDismiss}>
          <Icon name="close" />
        </button>
      )}
    </div>
  );
}
