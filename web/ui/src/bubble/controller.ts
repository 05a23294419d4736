import { setLanguage } from '../language';
import type { Settings, ToFrame } from '../loader/messages';
import type { SaysoErrorCode } from '../loader/widget';
import { Session } from '../state/session';
import { setTheme } from '../theme';
import { Host } from './host';
import { Sight } from './sight';
import { admit, fetchSite, type Pass, Problem, server, subjectOf, visitorToken } from './site';

/** A token is renewed when this much of its life has gone. */
const RENEW_AT = 0.8;
const RETRY_MS = 30_000;

/** Everything that the bubble knows and can do: who is signed in, their session, and the page around the frame. */
export class Controller {
  session?: Session;
  problem?: Problem;
  settings?: Settings;
  /** Counts the requests to take the focus. */
  focusRequests = 0;
  /** Absent when the bubble has a page to itself. */
  readonly host?: Host;
  readonly sight?: Sight;

  private site = fetchSite();
  private pass?: Pass;
  private jwt?: string | null;
  private signedInAt = 0;
  private signingIn = Promise.resolve();
  private renewal?: number;
  private announced = new Set<string>();
  private status = '';

  /** `link` is the page's fragment. With a token in it, there is no loader to ask. */
  constructor(
    private readonly link: URLSearchParams,
    private readonly draw: () => void,
  ) {
    const framed = parent !== window;
    if (framed) this.sight = new Sight(draw);
    if (framed && !link.has('token')) {
      // Without its settings the bubble only explains why, to a parent that frame-ancestors has already let through.
      const trusts = (from: string) =>
        this.site.then(
          ({ origins }) => from === origin || origins.includes(from),
          () => true,
        );
      this.host = new Host(trusts, (message) => this.receive(message));
    } else {
      const [assistant, theme, language] = ['assistant', 'theme', 'language'].map((name) => link.get(name));
      const settings = { open: true, context: null, visit: '', fresh: link.has('thread') };
      this.configure({ ...settings, assistant: assistant!, theme: theme!, language: language ?? navigator.language });
    }
    // Someone else may have signed in to the site in another tab.
    document.addEventListener(
      'visibilitychange',
      () => !document.hidden && this.host && this.settings && this.signIn(),
    );
    addEventListener('focus', () => this.session?.refresh());
    addEventListener('pagehide', () => this.session?.leave());
  }

  close = () => this.host?.tell({ type: 'close' });

  retry = () => {
    this.site = fetchSite();
    this.problem = undefined;
    this.draw();
    this.signIn();
  };

  /** Gives the conversation a tab of its own, which no page can cover or deny the microphone. */
  openTab = () => {
    const { assistant, conversation } = this.session!;
    const link = new URLSearchParams({
      token: this.pass!.token,
      assistant: assistant?.name ?? '',
      thread: conversation.thread ?? '',
      theme: this.settings!.theme ?? '',
      language: this.settings!.language,
    });
    open(`${location.pathname}#${link}`, '_blank', 'noopener');
  };

  private receive(message: ToFrame) {
    switch (message.type) {
      case 'settings':
        return this.configure(message.settings);
      case 'identify':
        return this.signIn();
      case 'focus':
        this.focusRequests++;
        return this.draw();
      case 'send':
        return this.whenSignedIn(async (session) => {
          // Typing cancels a card, and that is not the page's to do.
          if (session.conversation.pending.length > 0) return this.report('card_pending', 'a card awaits the learner');
          if (!(await session.send(String(message.text)))) this.report('not_sent', 'the message was not sent');
        });
      case 'startCall':
        return this.whenSignedIn((session) => {
          if (session.conversation.pending.length > 0) this.report('card_pending', 'a card awaits the learner');
          else if (session.assistant?.voice) session.startCall();
          else this.report('no_voice', 'the assistant takes no calls');
        });
      case 'endCall':
        this.session?.call?.hangUp(); // the microphone does not wait for a sign-in
        return this.whenSignedIn((session) => session.call?.hangUp());
    }
  }

  private configure(settings: Settings) {
    const before = this.settings;
    this.settings = settings;
    setTheme(settings.theme === 'light' || settings.theme === 'dark' ? settings.theme : 'auto');
    if (settings.language !== before?.language) void setLanguage(settings.language).then(this.draw);
    if (this.session) this.session.api.context = settings.context ?? undefined;
    if (settings.open !== before?.open) this.sight?.disturb();
    const otherAssistant = settings.assistant !== before?.assistant;
    if (otherAssistant) this.drop();
    if (otherAssistant || (settings.open && !before?.open)) this.signIn();
    this.draw();
  }

  /** The page's commands and sign-ins take turns, so that none acts for a learner who is being replaced. */
  private whenSignedIn(action: (session: Session) => unknown) {
    this.signingIn = this.signingIn.then(async () => {
      const { session } = this;
      if (session?.phase !== 'ready') return;
      await session.conversation.settled;
      await action(session);
    });
  }

  private signIn(renew = false) {
    this.signingIn = this.signingIn.then(() => this.identify(renew).catch((problem) => this.refuse(problem)));
  }

  private async identify(renew: boolean) {
    const { anonymous, assistants } = await (this.site = this.site.catch(fetchSite));
    const answer = this.host ? await this.host.token() : { jwt: this.link.get('token') };
    const { visit, open, assistant } = this.settings!;
    const jwt = answer.jwt || null;
    if (this.session && !renew && !answer.failure && jwt === this.jwt) return;
    // The last learner goes now, even if the next cannot be let in.
    if (!answer.failure && subjectOf(jwt) !== subjectOf(this.jwt)) this.drop();
    // A visitor is made only for someone who opens the bubble, since visitors are capped.
    if (!jwt && !open && !visitorToken(visit) && !answer.failure) return this.drop();

    // A JWT that the page cannot replace has long expired, but the token that it bought may have time left.
    const proof = jwt && jwt === this.jwt && this.session ? { jwt: this.pass!.token } : answer;
    const pass = await admit(proof, anonymous, visit);
    if (pass.learner.user !== this.pass?.learner.user) this.drop();
    Object.assign(this, { pass, jwt, problem: undefined });
    if (this.host) this.renewIn(pass.expires_in * 1000 * RENEW_AT);
    if (this.session) this.session.api.token = pass.token;
    else await this.start(pass.token, assistant || assistants[0]!);
  }

  private async start(token: string, name: string) {
    const session = new Session(server, token, {
      changed: () => this.changed(),
      threadOpened() {},
      signedOut: () => session === this.session && this.expired(),
    });
    this.session = session;
    this.signedInAt = Date.now();
    session.api.context = this.settings!.context ?? undefined;
    // The server knows the learner's latest thread, so following them from page to page needs no storage.
    await session.load(this.link.get('thread') || undefined, this.settings!.fresh ? undefined : name);
    if (session !== this.session) return session.leave();
    const assistant = session.assistants.find((offered) => offered.name === name);
    if (session.phase !== 'ready' || !assistant) {
      this.drop();
      if (session.phase !== 'ready') throw new Problem('unreachable', 'the server did not answer');
      throw new Problem('no_assistant', `the site offers no assistant "${name}"`);
    }
    if (!session.conversation.thread) session.choose(assistant);
    this.host?.tell({ type: 'ready' });
  }

  /** The server has refused the token, as it does after the device has slept through its renewal. */
  private expired() {
    this.drop();
    if (Date.now() - this.signedInAt > RETRY_MS) this.signIn();
    else this.refuse(new Problem('token_refused', 'the server has withdrawn the token'));
  }

  private refuse(problem: Problem) {
    this.report(problem.code, problem.message);
    if (problem.passing && this.session) return this.renewIn(RETRY_MS);
    this.problem = problem;
    this.drop();
    if (problem.passing) this.renewIn(RETRY_MS);
  }

  private renewIn(ms: number) {
    clearTimeout(this.renewal);
    this.renewal = setTimeout(() => this.signIn(true), Math.max(ms, 1000));
  }

  private drop() {
    clearTimeout(this.renewal);
    const { session } = this;
    this.session = undefined;
    session?.leave();
    this.changed();
  }

  private report(code: SaysoErrorCode, message: string) {
    this.host?.tell({ type: 'error', code, message });
  }

  private changed() {
    const pending = this.session?.conversation?.pending ?? [];
    const status = { call: !!this.session?.call, pending: pending.length };
    if (this.status !== (this.status = JSON.stringify(status))) this.host?.tell({ type: 'status', status });
    const unseen = pending.filter(({ id }) => !this.announced.has(id));
    for (const { id } of unseen) this.announced.add(id);
    if (unseen.length > 0) this.host?.tell({ type: 'show' });
    this.draw();
  }
}
