import { render } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { acceptLinked } from '../state/address';
import { strings } from '../strings';
import { api, sentence } from './api/client';
import { setToken, signInNotice, token } from './api/token';
import { useLoad } from './api/useLoad';
import { Confirmation } from './parts/Confirm';
import { Loaded } from './parts/Page';
import { Toast } from './parts/Toast';
import { address, replaceAddress } from './router';
import { AcceptInvitation } from './screens/AcceptInvitation';
import { Door } from './screens/Door';
import { SetUp } from './screens/SetUp';
import { SignIn } from './screens/SignIn';
import { Session } from './session';
import { Shell } from './Shell';
import { useStore } from './store';
import './styles/index.css';

/** A link that was pasted may have picked up spaces or a line end. */
const linked = (name: string) => new URLSearchParams(address.value.slice(1)).get(name)?.trim();

function Console() {
  useStore(address);
  const bearer = useStore(token);
  const [setup, invite, given, error] = ['setup', 'invite', 'token', 'error'].map(linked);

  // Where OpenID Connect ends.
  useLayoutEffect(() => {
    void (async () => {
      const accepted = given && (await acceptLinked(given, async (who) => strings.gate.switchTo(who)));
      if (accepted) setToken(accepted);
      if (error) signInNotice.set(sentence(error));
      if (given || error) replaceAddress('');
    })();
  }, [given, error]);

  if (given || error) return null;
  if (setup) return <SetUp key={setup} code={setup} />;
  if (invite) return <AcceptInvitation key={invite} code={invite} />;
  return bearer ? <SignedIn key={bearer} /> : <SignIn />;
}

function SignedIn() {
  const session = useLoad(() => api('GET /v1/session'));
  if (session.data) {
    return (
      <Session.Provider value={{ ...session.data, reload: session.reload }}>
        <Shell />
      </Session.Provider>
    );
  }
  return session.error ? (
    <Door title="Sayso console">
      <Loaded from={session}>{() => null}</Loaded>
    </Door>
  ) : null;
}

render(
  <>
    <Console />
    <Confirmation />
    <Toast />
  </>,
  document.getElementById('console')!,
);
