import type { PartnerSite } from '../api/schema';

export function SitePreview({ site }: { site: PartnerSite }) {
  return <iframe title="Preview of the bubble" src={`/embed/${site.id}`} />;
}
