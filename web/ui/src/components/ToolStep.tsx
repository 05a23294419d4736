import { useState } from 'preact/hooks';
import type { Approval, Step } from '../protocol/types';
import { strings } from '../strings';
import { Arguments } from './Arguments';
import { Icon, type IconName } from './Icon';
import { ToolName } from './Literal';

const words = strings.step;

type Tone = 'busy' | 'good' | 'bad' | 'unsure';
const icons: Record<Tone, IconName> = { busy: 'clock', good: 'check', bad: 'close', unsure: 'alert' };
const tones: Record<Step['status'], Tone> = {
  waiting: 'busy',
  running: 'busy',
  succeeded: 'good',
  failed: 'bad',
  unknown: 'unsure',
};

interface Outcome {
  tone: Tone;
  label: string;
  detail?: string;
  result?: string;
}

function outcomeOf({ kind, state, run, decision, reason, result }: Approval): Outcome {
  if (kind && state === 'approved') return { tone: 'good', label: strings.question.answered[kind] };
  if (kind && state === 'denied') return { tone: 'bad', label: strings.question.declined };
  if (kind && state !== 'pending')
    return { tone: 'bad', label: words.state[state], detail: strings.question.unanswered };
  const label = state === 'approved' && decision === 'approve_for_conversation' ? words.granted : words.state[state];
  if (state === 'pending') return { tone: 'busy', label };
  if (run !== 'not_run') return { tone: tones[run], label, detail: words.run[run], result };
  // An approved tool that will never run comes with the reason.
  if (state === 'approved' && !reason) return { tone: 'busy', label, detail: words.notYetRun };
  return { tone: 'bad', label, detail: [words.run.not_run, reason].filter(Boolean).join(' ') };
}

/** A tool call and how it went, with its arguments and its whole result a click away. */
export function ToolStep({ step, approval }: { step?: Step; approval?: Approval }) {
  const [open, setOpen] = useState(false);
  const { tone, label, detail, result }: Outcome = approval
    ? outcomeOf(approval)
    : { tone: tones[step!.status], label: words.status[step!.status], result: step!.result };

  const asked = approval?.question?.message;

  return (
    <details
      class="step"
      data-tone={tone}
      data-approval={approval?.id}
      onToggle={({ currentTarget }) => setOpen(currentTarget.open)}
    >
      <summary>
        <span class="badge">
          <Icon name={icons[tone]} />
        </span>
        <span class="headline">
          <ToolName of={(approval ?? step)!} /> <strong>{label}</strong>
        </span>
        <Icon name="chevron" />
        {(detail || result || asked) && (
          <span class="detail">
            {detail} {asked && <bdi>{asked}</bdi>} {!open && result && <bdi>{result.slice(0, 300)}</bdi>}
          </span>
        )}
      </summary>
      {open && approval && !approval.kind && (
        <Arguments json={approval.arguments_json} label={words.arguments} repeated />
      )}
      {open && result && (
        <div class="arguments">
          <p class="caption">{words.result}</p>
          <figure class="well" aria-label={words.result} tabIndex={0}>
            <pre dir="auto">{result}</pre>
          </figure>
        </div>
      )}
    </details>
  );
}
