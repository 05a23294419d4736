package approval

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// Kind is what a card asks for. It is empty for leave to run a tool.
type Kind string

// The kinds of question. They end as any card does, but nothing runs on their strength.
const (
	KindQuestion Kind = "question"
	KindSecret   Kind = "secret"
)

// ErrNeedsAnswer keeps a client that approves cards from agreeing to a form that it has not read.
var ErrNeedsAnswer = fault.New(fault.Invalid, "this card is a question, not a request to run a tool: answer it at /v1/approvals/{id}/answer, or decline it with deny")

// Question is what a tool call asks of its learner: a form, or else a secret.
type Question struct {
	Message    string          `json:"message"`
	Schema     json.RawMessage `json:"schema,omitempty" doc:"The form's fields, as in MCP elicitation."`
	Host       string          `json:"host,omitempty" doc:"The only host that the secret will be sent to."`
	Credential string          `json:"credential,omitempty" doc:"The name that the secret is stored under."`
}

// Kind is the kind of card that asks q, which may be nil.
func (q *Question) Kind() Kind {
	switch {
	case q == nil:
		return ""
	case q.Credential != "":
		return KindSecret
	}
	return KindQuestion
}

// Answer is a learner's reply to a question. It has one of its fields.
type Answer struct {
	Values map[string]json.RawMessage `json:"values,omitempty" doc:"For a form. A field that is left out takes its default."`
	Secret string                     `json:"secret,omitempty" doc:"For a secure prompt. It goes to the credential store, and is never returned."`
}

// SecretKeeper stores the answer to a secure prompt, in the transaction that ends the prompt.
type SecretKeeper func(ctx context.Context, tx *store.Tx, learner auth.Learner, prompt Approval, secret string) error

// Answer ends a question as approved. An answer that does not fit leaves it
// open. As with Decide, the first wins.
func (s *Service) Answer(ctx context.Context, learner auth.Learner, id string, answer Answer) (Approval, error) {
	// A question never changes, so its form is checked before the writers' turn is taken.
	asked, err := load(ctx, s.db, learner, id)
	if err != nil {
		return asked, err
	}
	values, unfit := asked.read(answer)
	return s.conclude(ctx, learner, id, "answer", func(ctx context.Context, tx *store.Tx, a *Approval) error {
		a.State, a.Values = Approved, values
		if unfit == nil && a.Kind == KindSecret {
			return s.KeepSecret(ctx, tx, learner, *a, answer.Secret)
		}
		return unfit
	})
}

// read returns what is stored of an answer.
func (a *Approval) read(answer Answer) (json.RawMessage, error) {
	switch {
	case a.Kind == "":
		return nil, fault.New(fault.Invalid, "this card asks no question; decide it at /v1/approvals/{id}/decision")
	case a.Kind == KindSecret && answer.Values != nil:
		return nil, fault.Field("values", "a secure prompt takes a secret, not values")
	case a.Kind == KindSecret:
		return nil, nil
	case answer.Secret != "":
		return nil, fault.Field("secret", "a form takes values, not a secret")
	}
	form, err := ParseForm(a.Question.Schema)
	if err != nil {
		return nil, fmt.Errorf("a stored question: %w", err)
	}
	return form.Fill(answer.Values)
}
