// Package tools is the one way to run a tool: the catalog of what a model may
// call, and the gate that every call passes through.
package tools

import (
	"context"
	"encoding/json"

	"github.com/sayso-voice/sayso/internal/auth"
)

// Source is somewhere that tools live, such as an MCP server.
type Source interface {
	// Tools returns the current definitions. Once they are known it answers from
	// memory, and it returns the same slice until they change.
	Tools(ctx context.Context) ([]Definition, error)
	// Run sends one request, at most once, and waits for its answer until ctx ends.
	// An error after Commit means that the outcome is unknown, unless it is a
	// *NotRunError.
	Run(ctx context.Context, request Request) (Output, error)
}

// Vetter is a Source that can tell beforehand that it cannot serve a learner, who is then spared a card.
type Vetter interface {
	Ready(ctx context.Context, learner auth.Learner) error
}

// Preparer is a Source that works out what a gated call would do before its card is shown.
type Preparer interface {
	// Prepare returns the arguments for the card, which Run then gets in place of the model's.
	// The request has no Commit. An error, which the learner and the model read, ends the call.
	Prepare(ctx context.Context, request Request) (json.RawMessage, error)
	// Release follows every Prepare, once the call has ended in whatever way.
	Release(ctx context.Context, request Request)
}

// Definition is a tool as its source describes it.
type Definition struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, with no keyword or digit lost.
	Schema json.RawMessage
	// Phrases are spoken commands for the offline assistant.
	Phrases []string
	// Revision, if set, changes when the tool does something else under the same description.
	Revision string
}

// Request is one run of a tool.
type Request struct {
	// Learner is who signed in. It never comes from the model.
	Learner auth.Learner
	// Caller and StepID say where the request comes from.
	Caller    *Caller
	StepID    string
	Tool      string
	Arguments json.RawMessage
	// Commit must be called once, when the source is connected and about to send.
	// If it fails, nothing may be sent, and Run returns its error.
	Commit func() error
	// Ask, if set, puts a question to Learner. The time limit stands still meanwhile.
	Ask Ask
}

// Output is a tool's answer as valid UTF-8 text, free of the source's secrets.
type Output struct {
	Text   string
	Failed bool
}

// NotRunError means that the source is certain that the tool did not start.
type NotRunError struct{ Err error }

func (e *NotRunError) Error() string { return e.Err.Error() }
func (e *NotRunError) Unwrap() error { return e.Err }
