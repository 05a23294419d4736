import { useState } from 'preact/hooks';
import type { Decision } from '../protocol/types';
import { strings } from '../strings';
import { Arguments } from './Arguments';
import { CardFrame, type CardProps, Description } from './CardFrame';
import { Icon } from './Icon';
import { lazy } from './lazy';
import { useArming } from './useArming';

const words = strings.card;
const QuestionCard = lazy(async () => (await import('../questions/QuestionCard')).QuestionCard);

/** Something that waits for the learner. It never takes the focus, so that a key meant for the text box cannot land on it. */
export function Card(props: CardProps) {
  return props.approval.kind ? <QuestionCard {...props} /> : <ToolCard {...props} />;
}

function ToolCard({ session, approval, layout, onAnswer }: CardProps) {
  const [deciding, setDeciding] = useState(false);
  const { guarded, refused } = useArming(layout);

  async function decide(decision: Decision) {
    setDeciding(true);
    onAnswer();
    await session.decide(approval, decision);
    setDeciding(false);
  }

  return (
    <CardFrame session={session} approval={approval} refused={refused}>
      {approval.description && <Description text={approval.description} />}
      <Arguments json={approval.arguments_json} label={words.arguments} repeated />
      <fieldset class="choices" disabled={deciding}>
        <button class="button primary" {...guarded(() => decide('approve'))}>
          <Icon name="check" />
          {words.approve}
        </button>
        {approval.can_grant && (
          <button class="button grant" {...guarded(() => decide('approve_for_conversation'))}>
            {words.approveForConversation}
          </button>
        )}
        <button class="button" onClick={() => decide('deny')}>
          {words.deny}
        </button>
      </fieldset>
    </CardFrame>
  );
}
