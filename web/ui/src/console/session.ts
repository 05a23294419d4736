import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { administers } from '../protocol/roles';
import { api } from './api/client';
import type { Membership, SessionInfo, SessionToken } from './api/schema';
import { setToken } from './api/token';
import { replaceAddress } from './router';

export const Session = createContext<SessionInfo & { reload(): Promise<void> }>(null!);
export const useSession = () => useContext(Session);

/** The roles that someone may give to others: none above their own. */
export const rolesUpTo = (own: string) =>
  (
    [
      ['learner', 'Learner'],
      ['admin', 'Admin'],
      ['owner', 'Owner'],
    ] as const
  ).slice(0, own === 'owner' ? 3 : 2);

export type Role = Membership['role'];

/** Takes up a new token. A learner has nothing to do here, and goes on to the app. */
export function enter({ token, role }: SessionToken) {
  setToken(token);
  if (!administers(role)) location.replace('/');
  else if (!location.hash.startsWith('#/')) replaceAddress('');
}

export async function signOut({ account }: SessionInfo) {
  if (account) await api('POST /v1/session/sign-out');
  replaceAddress('');
  setToken(null);
}
