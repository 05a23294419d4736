// Every word that the page itself says. `setLanguage` overwrites these in place, so read them when drawing.

import { minutes } from './text/minutes';

const carryOn = 'You can carry on by typing.';
const nothingRan = 'Nothing ran.';

export const strings = {
  product: 'Sayso',
  titleWithCard: 'Approval needed · Sayso',
  signedInAs: 'Signed in as',
  dismiss: 'Dismiss',
  notSent: 'That did not reach the server. Check your connection and try again.',
  reconnecting: 'Reconnecting…',
  close: 'Close',
  cancel: 'Cancel',
  newTab: 'Open in a new tab',
  aiNotice: 'You are talking to an AI, which can make mistakes. Sayso stores no audio.',
  /** Empty in the language that the others are made from. */
  translated: '',

  gate: {
    signed_out: { title: 'You are signed out', text: 'Sign in, or open your sign-in link, to start talking.' },
    expired: {
      title: 'Your sign-in has expired',
      text: 'Sign in again, or open a new link, to carry on where you left off.',
    },
    unreachable: { title: 'Sayso cannot be reached', text: 'Check your connection, then try again.' },
    operator: 'Running the server yourself? The demo prints a link when it starts.',
    signIn: 'Sign in',
    switchTo: (who: string) => `This link signs you in as ${who}, in place of your own account. Continue?`,
    relaunch: 'Open Sayso again from your course.',
    retry: 'Try again',
  },

  sidebar: {
    label: 'Conversations',
    assistant: 'Assistant',
    newThread: 'New conversation',
    untitled: 'Untitled conversation',
    empty: 'Your conversations will be kept here.',
    older: 'Show older',
    lockedInCall: 'Hang up to switch conversations.',
    signOut: 'Sign out',
    console: 'Admin console',
  },

  welcome: {
    title: (assistant: string) => `Talk to ${assistant}`,
    titleTextOnly: (assistant: string) => `Chat with ${assistant}`,
    text: 'When a tool needs your say-so, you see exactly what it would do before it runs.',
    unknownAssistant: 'The assistant in that link is not available here.',
    noAssistant: 'No assistant is available here.',
  },

  commands: {
    tryOne: 'It understands phrases like these:',
    both: 'This is a command demo, not a language model.',
    voice: 'In calls this is a command demo, not a language model.',
    text: 'In text chat this is a command demo, not a language model.',
    list: 'What you can say',
  },

  transcript: {
    label: 'Transcript',
    user: 'You said:',
    assistant: 'Assistant said:',
    notice: 'Notice:',
    interrupted: 'Interrupted',
    thinking: 'Thinking',
    latest: 'Go to the latest message',
    image: 'Image',
    captions: 'Captions',
  },

  composer: {
    label: 'Message',
    placeholder: 'Type a message',
    placeholderWithCard: 'Or type to cancel',
    send: 'Send',
    stop: 'Stop',
  },

  call: {
    label: 'Call',
    start: 'Start call',
    hangUp: 'Hang up',
    mute: 'Mute',
    unmute: 'Unmute',
    pushToTalk: 'Push to talk',
    hold: 'Hold to talk',
    avatar: 'The assistant’s avatar',
    soundOn: 'Turn sound on',
    audioOnly: 'audio only',
    transport: { webrtc: 'WebRTC', websocket: 'WebSocket' },
    state: {
      microphone: 'Waiting for the microphone',
      connecting: 'Connecting',
      reconnecting: 'Reconnecting',
      listening: 'Listening',
      thinking: 'Thinking',
      speaking: 'Speaking',
      paused: 'Microphone paused',
      silenced: 'Your browser has blocked the sound',
      muted: 'Muted',
      released: 'Hold Space or the button',
    },
  },

  callEnded: {
    mic_blocked: {
      title: 'The microphone is blocked',
      text: `Allow it in your browser’s settings for this site, then call again. ${carryOn}`,
    },
    mic_site_blocked: {
      title: 'This site blocks the microphone',
      text: `The page around this one does not allow it, whatever your own settings are. A new tab can use it. ${carryOn}`,
    },
    mic_missing: { title: 'No microphone was found', text: `Connect one, then call again. ${carryOn}` },
    mic_busy: { title: 'The microphone would not start', text: `Another app may be using it. ${carryOn}` },
    mic_insecure: {
      title: 'Calls need a secure page',
      text: `Browsers allow the microphone only over HTTPS or on localhost. ${carryOn}`,
    },
    mic_lost: { title: 'The microphone was disconnected', text: carryOn },
    audio_failed: {
      title: 'The call’s audio cannot get through',
      text: `Your network may be down or may block calls. ${carryOn}`,
    },
    refused: { title: 'The call could not start', text: carryOn },
    provider_failed: { title: 'The voice service failed', text: carryOn },
    continued_in_text: { title: 'The call has moved to text', text: carryOn },
    dropped: { title: 'The connection was lost', text: carryOn },
    replaced: { title: 'This conversation went on somewhere else', text: carryOn },
    idle: { title: 'The call ended after a long silence', text: carryOn },
    too_long: { title: 'The call reached its time limit', text: carryOn },
    cap_reached: { title: 'A daily limit was reached', text: 'Your conversation is saved.' },
    ended_by_admin: { title: 'An administrator ended the call', text: carryOn },
    shutdown: { title: 'The server is shutting down', text: 'Your conversation is saved.' },
    error: { title: 'Something went wrong on the server', text: carryOn },
  },

  card: {
    region: 'Requests for approval',
    title: 'Needs your approval',
    announce: (tool: string, connector: string) => `Approval needed: ${tool}, on ${connector}.`,
    howToReach: 'It is above the message box.',
    soon: (tool: string) => `Twenty seconds are left to answer for ${tool}.`,
    place: (place: number, count: number) => `${place} of ${count}`,
    on: 'on',
    elsewhere: 'From another conversation',
    secondsLeft: (seconds: number) => (seconds < 60 ? `${seconds} s left` : `${minutes(seconds)} left`),
    approve: 'Approve',
    approveForConversation: 'Approve for this conversation',
    deny: 'Deny',
    moreTime: 'More time',
    micPaused: 'Microphone paused',
    pressAgain: 'Wait a moment, then press again.',
    ifUnanswered: 'No answer means no.',
    arguments: 'What will be sent',
    noArguments: 'No arguments.',
    exact: 'Exact JSON',
    readable: 'Readable form',
    scroll: 'This is long. Scroll to read all of it.',
    names: 'Its arguments:',
    hidden: 'Contains invisible or direction-changing characters, shown as codes.',
  },

  step: {
    result: 'Result',
    arguments: 'Arguments',
    status: { waiting: 'Waiting', running: 'Running', succeeded: 'Done', failed: 'Failed', unknown: 'No answer' },
    state: {
      pending: 'Waiting for you',
      approved: 'Approved',
      denied: 'Denied',
      expired: 'Timed out',
      cancelled: 'Cancelled',
    },
    granted: 'Approved for this conversation',
    run: {
      not_run: nothingRan,
      running: 'Running…',
      succeeded: 'It ran.',
      failed: 'It ran and failed.',
      unknown: 'It was sent but no answer came, so it may have run.',
    },
    notYetRun: 'It has not run yet.',
  },

  grants: {
    button: (count: number) => `${count} ${count === 1 ? 'tool' : 'tools'} allowed`,
    title: 'Allowed in this conversation',
    text: 'These tools run without asking you again.',
    revoke: 'Revoke',
  },

  bubble: {
    signedOut: { title: 'Sign in to this site', text: 'The assistant is for people who are signed in here.' },
    refused: { title: 'This site could not sign you in', text: 'Try again. If it keeps happening, tell the site.' },
    unavailable: { title: 'The assistant is not available', text: 'Try again later.' },
    obscured: 'This card is partly hidden or too small, so it cannot be approved here.',
  },

  views: { immersive: 'Immersive view' },

  approvals: {
    title: 'Approvals',
    pending: 'Waiting for you',
    nonePending: 'Nothing is waiting for you.',
    review: 'Review',
    history: 'History',
    noHistory: 'What you approve or deny will be listed here.',
    open: 'Open the conversation',
  },

  thread: {
    menu: 'Conversation options',
    markdown: 'Export as Markdown',
    json: 'Export as JSON',
    delete: 'Delete conversation',
    confirm: 'Delete this conversation?',
    consequence: 'Its messages are removed for good. Its tool calls stay in your approval history and the audit log.',
  },

  settings: {
    title: 'Settings',
    language: 'Language',
    theme: 'Appearance',
    themes: { auto: 'Same as this device', light: 'Light', dark: 'Dark' },
    microphone: 'Microphone',
    defaultMicrophone: 'Default microphone',
    unnamedMicrophones: 'Your microphones are listed once you have allowed a call.',
    transcript: 'Show the transcript',
    transcriptHint: 'When off, only the latest reply is shown, and nothing in a call. The conversation is still saved.',
    captions: 'Show captions in the immersive view',
  },

  connections: {
    title: 'Connections',
    accounts: 'Your accounts',
    agents: 'Outside agents',
    aboutAgents: 'Claude, Cursor or another MCP client can use your assistants. Approvals stay with you.',
    connectAgent: 'Connect an agent',
    noAccounts: 'No tool here needs an account of yours.',
    connected: 'Connected',
    notConnected: 'Not connected',
    needsAccess: 'Needs more access',
    connect: 'Connect',
    disconnect: 'Disconnect',
    proceed: 'Continue to sign in',
    credentials: 'Your credentials',
    about: 'Keys that tools use on your behalf. A value is never shown again, and goes only to the hosts you list.',
    name: 'Name',
    value: 'Secret value',
    hosts: 'Hosts, separated by spaces',
    add: 'Add a credential',
    save: 'Save',
    replace: 'Replace',
    remove: 'Delete',
    confirmRemove: 'Delete for good',
  },
};

export type Strings = typeof strings;
