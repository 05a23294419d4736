import { useLayoutEffect, useState } from 'preact/hooks';
import { api } from '../api/client';
import type { PartnerSite } from '../api/schema';
import { Button } from '../parts/Button';
import { attempt } from '../parts/Toast';

const TAG = 'sayso-bubble';

/** Adds the script that a partner's page would. */
const loadWidget = () =>
  customElements.get(TAG) ??
  new Promise((onload, fail) => {
    const onerror = () => fail(new Error('The bubble’s script could not be loaded.'));
    document.head.append(Object.assign(document.createElement('script'), { src: '/widget.js', onload, onerror }));
  });

/** Puts the real bubble in the corner of this page, signed in with a preview token. */
export function SitePreview({ site }: { site: PartnerSite }) {
  const [shown, setShown] = useState(false);

  useLayoutEffect(() => {
    if (!shown || !site.enabled) return undefined;
    const bubble = document.createElement(TAG);
    bubble.setAttribute('site', site.id);
    bubble.identify(
      async () => (await api('POST /v1/admin/sites/{id}/preview-token', { path: { id: site.id } })).token,
    );
    document.querySelector('main')!.append(bubble);
    bubble.open();
    return () => {
      bubble.close();
      bubble.remove();
    };
  }, [shown, site]);

  async function toggle() {
    await loadWidget();
    setShown(!shown);
  }
  if (!site.enabled) return <span class="fine">Switch the site on to preview it.</span>;
  return (
    <Button look="tinted" icon={shown ? 'close' : 'voice'} onClick={() => attempt(toggle)}>
      {shown ? 'End the preview' : 'Preview the bubble'}
    </Button>
  );
}
