// A connector as its form holds it, and as the API takes it.

import { mistake } from '../api/client';
import type { ConnectorForm, ConnectorHeader, ConnectorView } from '../api/schema';
import { items, tidy } from '../parts/fields';

export function toValues(saved?: ConnectorView) {
  return {
    name: saved?.name ?? '',
    title: saved?.title ?? '',
    description: saved?.description ?? '',
    enabled: saved?.enabled ?? true,
    url: saved?.url ?? '',
    transport: saved?.transport || 'http',
    headers: (saved?.headers ?? []) as ConnectorHeader[],
    'oauth.mode': saved?.oauth?.mode ?? '',
    'oauth.client_id': saved?.oauth?.client_id ?? '',
    'oauth.client_secret': '',
    'oauth.keep_client_secret': saved?.oauth?.keep_client_secret ?? false,
    'oauth.scopes': saved?.oauth?.scopes?.join(' ') ?? '',
    allTools: !saved?.tools?.length,
    tools: saved?.tools ?? [],
    require_approval: saved?.require_approval ?? true,
    skip_approval: saved?.skip_approval ?? [],
    timeout_seconds: saved?.timeout_seconds ?? 0,
    allow_anonymous: saved?.allow_anonymous ?? false,
  };
}

export type ConnectorValues = ReturnType<typeof toValues>;

export const filledHeaders = ({ headers }: ConnectorValues) =>
  headers.filter(({ name, value }) => tidy(name) || tidy(value ?? ''));

/** What a test vouches for. */
export function toEndpoint(values: ConnectorValues) {
  const secret = values['oauth.client_secret'];
  return {
    url: values.url,
    transport: values.transport,
    headers: filledHeaders(values).map(({ name, value, keep }) => (value ? { name, value } : { name, keep })),
    oauth: values['oauth.mode']
      ? {
          mode: values['oauth.mode'],
          client_id: values['oauth.client_id'],
          client_secret: secret,
          keep_client_secret: !secret && values['oauth.keep_client_secret'],
          scopes: items(values['oauth.scopes']),
        }
      : {},
  };
}

export const endpointKey = (values: ConnectorValues) => JSON.stringify(toEndpoint(values));

export function toBody(values: ConnectorValues): ConnectorForm {
  const {
    name,
    title,
    description,
    enabled,
    allTools,
    tools,
    require_approval,
    skip_approval,
    timeout_seconds,
    allow_anonymous,
  } = values;
  // To the server, an empty filter would mean every tool.
  if (!allTools && tools.length === 0)
    throw mistake('tools', 'Allow at least one tool. To offer none, switch the connector off.');
  const rules = {
    name,
    title,
    description,
    enabled,
    require_approval,
    skip_approval,
    timeout_seconds,
    allow_anonymous,
  };
  return { ...rules, tools: allTools ? [] : tools, ...toEndpoint(values) };
}
