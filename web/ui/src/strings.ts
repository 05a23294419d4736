// Every word that the page itself says.

const carryOn = 'You can carry on by typing.';
const nothingRan = 'Nothing ran.';

export const strings = {
  product: 'Sayso',
  titleWithCard: 'Approval needed · Sayso',
  dismiss: 'Dismiss',
  notSent: 'That did not reach the server. Check your connection and try again.',
  reconnecting: 'Reconnecting…',

  gate: {
    signed_out: { title: 'You are signed out', text: 'Open your sign-in link to start talking.' },
    expired: {
      title: 'Your sign-in has expired',
      text: 'This link is no longer valid. Open a new one to carry on where you left off.',
    },
    unreachable: { title: 'Sayso cannot be reached', text: 'Check your connection, then try again.' },
    operator: 'Running the server yourself? The demo prints a link when it starts.',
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
  },

  welcome: {
    title: (assistant: string) => `Talk to ${assistant}`,
    titleTextOnly: (assistant: string) => `Chat with ${assistant}`,
    text: 'When a tool needs your say-so, you see exactly what it would do before it runs.',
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
      muted: 'Muted',
      released: 'Hold Space or the button',
    },
  },

  callEnded: {
    mic_blocked: {
      title: 'The microphone is blocked',
      text: `Allow it in your browser’s settings for this site, then call again. ${carryOn}`,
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
    shutdown: { title: 'The server is shutting down', text: 'Your conversation is saved.' },
    error: { title: 'Something went wrong on the server', text: carryOn },
  },

  card: {
    region: 'Requests for approval',
    title: 'Needs your approval',
    announce: (tool: string, connector: string) => `Approval needed: ${tool}, on ${connector}.`,
    place: (place: number, count: number) => `${place} of ${count}`,
    on: 'on',
    elsewhere: 'From another conversation',
    secondsLeft: (seconds: number) =>
      seconds < 60 ? `${seconds} s left` : `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')} left`,
    approve: 'Approve',
    approveForConversation: 'Approve for this conversation',
    deny: 'Deny',
    moreTime: 'More time',
    micPaused: 'Microphone paused',
    ifUnanswered: 'No answer means no.',
    arguments: 'What will be sent',
    noArguments: 'No arguments.',
    exact: 'Exact JSON',
    readable: 'Readable form',
    scroll: 'This is long. Scroll to read all of it.',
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
};
