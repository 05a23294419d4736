import { Literal } from '../components/Literal';
import type { Me } from '../protocol/types';
import type { Session } from '../state/session';
import { strings } from '../strings';

/** Who is signed in. Anyone can make a link that signs its visitor in as them, so the page always says. */
export function Who({ me: { email, name, user, workspace } }: { me: Me }) {
  return (
    <p class="who">
      {strings.signedInAs} <Literal text={`${email || name || user} (${workspace})`} />
    </p>
  );
}

export function Title({ session, who }: { session?: Session; who: boolean }) {
  return (
    <div class="title">
      <h1>
        <bdi>{session?.assistant?.title || session?.assistant?.name || strings.product}</bdi>
      </h1>
      {who && session?.me && <Who me={session.me} />}
    </div>
  );
}
