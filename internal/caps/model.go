package caps

import (
	"context"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Model counts a text model's tokens, and refuses or cuts short a reply at a cap,
// with a *Reached. label names a model that sends no bill.
func (m *Meter) Model(model llm.Model, label string) llm.Model {
	return llm.ModelFunc(func(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
		m.mu.Lock()
		unread := m.standing.scopes == nil
		m.mu.Unlock()
		if unread {
			_ = m.refresh(ctx, m.service.reader()) // the work was let in, and the next settling reads again
		}
		if reached := m.overDaily(time.Now(), 0); reached != nil {
			return llm.Reply{}, reached
		}
		ctx, cut := context.WithCancelCause(ctx)
		defer cut(nil)
		billed, written := false, 0
		ctx = llm.WithBilling(ctx, func(provider string, used llm.Usage) {
			billed, written = true, 0
			m.Add(provider, used)
		})
		reply, err := model.Stream(ctx, req, func(text string) {
			if ctx.Err() != nil {
				return
			}
			onText(text)
			written += len(text)
			if reached := m.overDaily(time.Now(), llm.EstimateTokens(written)); reached != nil {
				cut(reached)
			}
		})
		if !billed && err == nil {
			m.Add(label, reply.Usage)
		}
		if reached, ok := errors.AsType[*Reached](context.Cause(ctx)); ok {
			return llm.Reply{}, reached
		}
		reply.Usage = llm.Usage{} // so that it is not counted again
		return reply, err
	})
}
