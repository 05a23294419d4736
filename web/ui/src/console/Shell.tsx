import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { administers } from '../protocol/roles';
import { signInNotice } from './api/token';
import { Button, IconButton, LinkButton } from './parts/Button';
import { Icon, type IconName } from './parts/Icon';
import { Empty, Page } from './parts/Page';
import { attempt, warn } from './parts/Toast';
import { address, parse } from './router';
import { Account } from './screens/Account';
import { Activity } from './screens/Activity';
import { ApiKeys } from './screens/ApiKeys';
import { AssistantEditor } from './screens/AssistantEditor';
import { Assistants } from './screens/Assistants';
import { Audit } from './screens/Audit';
import { Call, Calls } from './screens/Calls';
import { ConnectorEditor } from './screens/ConnectorEditor';
import { Connectors } from './screens/Connectors';
import { Credentials } from './screens/Credentials';
import { McpServer } from './screens/McpServer';
import { LearnerData } from './screens/LearnerData';
import { Members } from './screens/Members';
import { Overview } from './screens/Overview';
import { PlatformEditor, Platforms } from './screens/Platforms';
import { PythonEditor } from './screens/PythonEditor';
import { PythonTools } from './screens/PythonTools';
import { Signing } from './screens/Signing';
import { SiteEditor } from './screens/SiteEditor';
import { Sites } from './screens/Sites';
import { Usage } from './screens/Usage';
import { Workspaces } from './screens/Workspaces';
import { signOut, useSession } from './session';
import { useStore } from './store';

type Screen = (place: ReturnType<typeof parse>) => ComponentChildren;

const menu: Record<string, [section: string, label: string, icon: IconName, screen: Screen][]> = {
  '': [
    ['', 'Overview', 'home', () => <Overview />],
    ['assistants', 'Assistants', 'voice', ({ id }) => (id ? <AssistantEditor id={id} /> : <Assistants />)],
    ['connectors', 'Connectors', 'plug', ({ id }) => (id ? <ConnectorEditor id={id} /> : <Connectors />)],
    ['python', 'Python tools', 'braces', ({ id }) => (id ? <PythonEditor id={id} /> : <PythonTools />)],
    ['credentials', 'Credentials', 'key', () => <Credentials />],
    ['signing', 'Signing secret', 'shield', () => <Signing />],
  ],
  Watch: [
    ['activity', 'Activity', 'pulse', () => <Activity />],
    ['calls', 'Calls', 'timeline', ({ id }) => (id ? <Call id={id} /> : <Calls />)],
    ['usage', 'Usage', 'chart', () => <Usage />],
    ['audit', 'Audit log', 'list', ({ query }) => <Audit query={query} />],
  ],
  Access: [
    ['members', 'Members', 'people', () => <Members />],
    ['data', 'Learner data', 'archive', () => <LearnerData />],
    ['keys', 'API keys', 'code', () => <ApiKeys />],
    ['mcp', 'MCP server', 'spark', () => <McpServer />],
    ['sites', 'Sites', 'globe', ({ id }) => (id ? <SiteEditor id={id} /> : <Sites />)],
    ['lti', 'LTI platforms', 'school', ({ id }) => (id ? <PlatformEditor id={id} /> : <Platforms />)],
  ],
};

export function Shell() {
  const session = useSession();
  const place = parse(useStore(address));
  const [switching, setSwitching] = useState(false);
  const rail = useRef<HTMLElement>(null);
  const isAdmin = administers(session.role);
  const workspace = session.workspaces?.find(({ name }) => name === session.workspace)?.title || session.workspace;
  const closeMenu = () => rail.current!.hidePopover();
  const notice = useStore(signInNotice);
  useLayoutEffect(() => void (notice && warn(notice)), [notice]);

  const current = (section: string) => (section === place.section ? 'page' : undefined);
  const link = (section: string, label: string, icon: IconName) => (
    <a key={section} class="rail-item" href={`#/${section}`} aria-current={current(section)} onClick={closeMenu}>
      <Icon name={icon} />
      <span>{label}</span>
    </a>
  );
  const screen = Object.values(menu)
    .flat()
    .find(([section]) => section === place.section)?.[3];

  return (
    <div class="shell">
      <header>
        <Button look="skip" onClick={() => document.querySelector('h1')?.focus()}>
          Skip to the content
        </Button>
        <div class="topbar">
          <button class="button quiet round" aria-label="Menu" popoverTarget="rail">
            <Icon name="menu" />
          </button>
          <bdi>{workspace}</bdi>
        </div>
      </header>
      <aside ref={rail} id="rail" class="rail" popover="auto" aria-label="Menu">
        <p class="wordmark">
          <img src="icon.svg" alt="" width="26" height="26" />
          Sayso <span>console</span>
        </p>
        <button class="rail-item boxed" aria-label={`Workspace: ${workspace}`} onClick={() => setSwitching(true)}>
          <span>{workspace}</span>
          <Icon name="chevron" />
        </button>
        <nav aria-label="Console">
          {isAdmin &&
            Object.entries(menu).map(([group, entries]) => (
              <div key={group}>
                {group && <p>{group}</p>}
                {entries.map(([section, label, icon]) => link(section, label, icon))}
              </div>
            ))}
          {!isAdmin && link('mcp', 'MCP server', 'spark')}
        </nav>
        <div class="rail-foot">
          <a class="rail-item" href="/" target="_blank">
            <Icon name="out" />
            <span>Open the app</span>
          </a>
          {session.account && (
            <a
              class="button quiet round"
              href="#/account"
              aria-label="Your account"
              title="Your account"
              aria-current={current('account')}
              onClick={closeMenu}
            >
              <Icon name="person" />
            </a>
          )}
          <IconButton icon="signOut" label="Sign out" onClick={() => attempt(() => signOut(session))} />
        </div>
      </aside>
      <main key={`${place.section}/${place.id}`}>
        {place.section === 'account' && session.account ? (
          <Account account={session.account} />
        ) : !isAdmin && place.section !== 'mcp' ? (
          <ForLearners />
        ) : (
          (screen?.(place) ?? <NotFound />)
        )}
      </main>
      {switching && <Workspaces onClose={() => setSwitching(false)} />}
    </div>
  );
}

function ForLearners() {
  const app = (
    <a class="button primary" href="/">
      Go to the app
    </a>
  );
  return (
    <Page title="Welcome">
      <Empty icon="voice" title="Your assistants are in the app" actions={app}>
        The console is for this workspace’s admins. You can still change your password here, connect an agent, or switch
        workspace.
      </Empty>
    </Page>
  );
}

function NotFound() {
  return (
    <Page title="Not found">
      <Empty
        icon="info"
        title="The console has no such screen"
        actions={<LinkButton href="#/">Go to the overview</LinkButton>}
      >
        The link may be incomplete.
      </Empty>
    </Page>
  );
}
