import type { Notice } from '../state/session';
import { strings } from '../strings';
import { Icon } from './Icon';

export function NoticeBar({ notice, onDismiss }: { notice: Notice; onDismiss(): void }) {
  return (
    <div class="notice-bar" role="alert">
      <Icon name="info" />
      <p>
        {notice.title && <strong>{notice.title}</strong>}
        {notice.text}
      </p>
      <button class="button quiet round" aria-label={strings.dismiss} onClick={onDismiss}>
        <Icon name="close" />
      </button>
    </div>
  );
}
