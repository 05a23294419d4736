import { useEffect } from 'preact/hooks';
import type { Call, CallStatus } from '../call/call';
import { strings } from '../strings';
import { Icon } from './Icon';
import { Orb } from './Orb';

const words = strings.call;

export function callState({
  phase,
  paused,
  activity,
  muted,
  pushToTalk,
  silenced,
}: CallStatus): keyof typeof words.state {
  if (phase !== 'live') return phase;
  if (silenced) return 'silenced';
  if (paused) return 'paused';
  if (activity === 'thinking' || activity === 'speaking') return activity;
  if (muted) return pushToTalk ? 'released' : 'muted';
  return 'listening';
}

/** Takes the focus when it appears, since the button that started the call has gone. */
export function CallBar({ call }: { call: Call }) {
  const { info, muted, pushToTalk, phase } = call.status;
  const state = callState(call.status);
  const route = [
    info?.provider,
    info?.transport && words.transport[info.transport],
    info?.video && info.transport === 'websocket' && words.audioOnly,
  ];

  return (
    <section class="call-bar" aria-label={words.label} tabIndex={-1} ref={focus}>
      <Orb state={state} call={call} />
      <p>
        <output>{words.state[state]}</output>
        <span class="fine">{route.filter(Boolean).join(' · ')}</span>
      </p>
      {state === 'silenced' && (
        <button
          class="button primary"
          onClick={({ currentTarget }) => {
            currentTarget.parentElement!.focus();
            call.turnSoundOn();
          }}
        >
          <Icon name="sound" />
          {words.soundOn}
        </button>
      )}
      <div class="controls">
        {pushToTalk ? (
          <HoldToTalk call={call} />
        ) : (
          <button
            class={muted ? 'button collapsing on' : 'button collapsing'}
            disabled={phase === 'microphone'}
            onClick={() => call.mute(!muted)}
          >
            <Icon name={muted ? 'micOff' : 'mic'} />
            <span>{muted ? words.unmute : words.mute}</span>
          </button>
        )}
        <button
          class={pushToTalk ? 'button collapsing on' : 'button collapsing'}
          title={words.pushToTalk}
          aria-pressed={pushToTalk}
          disabled={phase === 'microphone'}
          onClick={() => call.setPushToTalk(!pushToTalk)}
        >
          <Icon name="press" />
          <span>{words.pushToTalk}</span>
        </button>
        <button class="button danger collapsing" onClick={() => call.hangUp()}>
          <Icon name="hangUp" />
          <span>{words.hangUp}</span>
        </button>
      </div>
    </section>
  );
}

/** Takes the focus when it appears, so that Space talks rather than pressing the switch that brought it. */
function HoldToTalk({ call }: { call: Call }) {
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    const press = (event: KeyboardEvent) => {
      if (
        event.key !== ' ' ||
        (event.target as Element).closest('dialog, input, textarea, select, summary, button:not(.hold)')
      )
        return;
      event.preventDefault();
      if (!event.repeat) call.talk(true);
    };
    addEventListener('keydown', press, { signal });
    addEventListener('keyup', ({ key }) => key === ' ' && call.talk(false), { signal });
    for (const type of ['pointerup', 'pointercancel', 'blur'])
      addEventListener(type, () => call.talk(false), { signal });
    return () => listening.abort();
  }, [call]);

  return (
    <button
      ref={focus}
      class={call.status.muted ? 'button tinted hold' : 'button primary hold'}
      onPointerDown={() => call.talk(true)}
      onContextMenu={(event) => event.preventDefault()}
    >
      <Icon name="mic" />
      {words.hold}
    </button>
  );
}

const focus = (element: HTMLElement | null) => element?.focus();
