package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sayso-voice/sayso/approval"
)

const (
	permitFree     = "free"
	permitApproval = "approval"
	permitGrant    = "grant:"
)

// seekPermit finds what allows the call, asking the learner if nothing does.
func (p *passage) seekPermit(ctx context.Context) error {
	if !p.gated {
		p.permit = permitFree
		return nil
	}
	grant, err := p.gate.approvals.Granted(context.WithoutCancel(ctx), p.subject())
	if err != nil {
		return p.unrecorded(err)
	}
	if grant != "" && !p.tool.connector.EachTime {
		p.permit = permitGrant + grant
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if vetter, ok := p.tool.connector.Source.(Vetter); ok {
		if err := vetter.Ready(ctx, p.caller.Learner); err != nil {
			return Reason(fmt.Sprintf(connectorRefused, err))
		}
	}
	const longestDescription = 1024
	request := p.card(p.arguments)
	request.Description = Shorten(p.tool.Description, longestDescription)
	card, err := p.gate.approvals.Ask(ctx, request, p.caller.OnApproval)
	switch {
	case errors.Is(err, approval.ErrTooManyPending):
		return Reason(fmt.Sprintf("The call was refused: %v.", err))
	case err != nil:
		return p.unrecorded(err)
	case card.State == approval.Approved:
		// What runs is what the record holds.
		p.permit, p.arguments = permitApproval, card.Arguments
		return nil
	case card.State == approval.Denied:
		return Reason("The request was denied.")
	case card.State == approval.Expired:
		return Reason("The request timed out with no answer.")
	default:
		return Reason("The request was cancelled. " + card.Reason)
	}
}

func (p *passage) subject() approval.Subject {
	return approval.Subject{Learner: p.caller.Learner, ThreadID: p.caller.ThreadID,
		Connector: p.step.Connector, Tool: p.step.Tool, Fingerprint: p.tool.fingerprint()}
}

func (p *passage) card(arguments json.RawMessage) approval.Request {
	return approval.Request{ID: p.step.ID, Subject: p.subject(), Origin: p.caller.Origin, CallID: p.caller.CallID, Window: p.caller.Window,
		Arguments: arguments, EachTime: p.tool.connector.EachTime}
}
