package python

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/tools/python/sandbox"
)

//go:embed program/*.py
var program embed.FS

// NewSandbox returns the sandbox in which tools are read and run. The caller closes it.
func NewSandbox(limits config.Limits) *sandbox.Sandbox {
	modules, _ := fs.Sub(program, "program") // the name is valid
	return sandbox.New(modules, limits)
}

// job is what program/main.py is asked.
type job struct {
	Code      string `json:"code"`
	ParseOnly bool   `json:"parse_only,omitempty"` // none of the code runs, so the answer can be believed
	Describe  bool   `json:"describe"`
	Arguments string `json:"arguments,omitempty"` // without them the function is not called
}

// PythonTest is what came of reading some code and, if there were arguments, calling it.
type PythonTest struct {
	PythonDefinition
	Result  *string        `json:"result,omitempty" doc:"What the function returned: text as it is, anything else as JSON."`
	Printed string         `json:"printed,omitempty"`
	Error   *PythonFailure `json:"error,omitempty"`
	TookMS  float64        `json:"took_ms"`
}

// PythonDefinition is a tool as its code describes it.
type PythonDefinition struct {
	Name        string `json:"name,omitempty" doc:"The function's."`
	Description string `json:"description,omitempty" doc:"Its docstring."`
	SchemaJSON  string `json:"schema_json,omitempty"`
	Code        string `json:"code,omitempty" doc:"Without what pasting added."`
}

// PythonFailure is why code could not be used, or why its run failed.
type PythonFailure struct {
	Message string `json:"message"`
	Line    int    `json:"line,omitempty"`
}

func (f *PythonFailure) String() string {
	if f.Line > 0 {
		return fmt.Sprintf("Line %d: %s", f.Line, f.Message)
	}
	return f.Message
}

// Test reads code and, unless arguments is empty, calls it. It stores nothing.
func (s *Service) Test(ctx context.Context, admin auth.Learner, code, arguments string) (PythonTest, error) {
	switch {
	case len(code) > int(s.Limits.PythonCode):
		return PythonTest{}, fault.Field("code", "the code is over the limit of %v", s.Limits.PythonCode)
	case len(arguments) > int(s.Limits.ToolArguments):
		return PythonTest{}, fault.Field("arguments_json", "the arguments are over the limit of %v", s.Limits.ToolArguments)
	}
	return s.runForAdmin(ctx, admin, job{Code: code, Describe: true, Arguments: arguments})
}

func (s *Service) runForAdmin(ctx context.Context, admin auth.Learner, j job) (PythonTest, error) {
	test, err := s.run(ctx, admin, j, nil)
	if _, off := errors.AsType[*sandbox.OffError](err); off || errors.Is(err, sandbox.ErrBusy) {
		err = fault.New(fault.Unavailable, "%v", err)
	}
	return test, err
}

// run believes nothing of the answer beyond its form: the tool's own code could have written it.
func (s *Service) run(ctx context.Context, who auth.Learner, j job, begin func() error) (PythonTest, error) {
	request, _ := json.Marshal(j) // strings always encode
	began := time.Now()
	outcome, err := s.sandbox.Run(ctx, who, request, begin)
	if err != nil {
		return PythonTest{}, err
	}
	var answer struct {
		PythonTest
		OutOfMemory bool `json:"out_of_memory"`
	}
	test := &answer.PythonTest
	if outcome.Stopped != "" || json.Unmarshal(outcome.Answer, &answer) != nil {
		*test = PythonTest{Error: &PythonFailure{Message: cmp.Or(outcome.Stopped, "The tool's answer could not be read.")}}
	} else if answer.OutOfMemory && test.Error != nil {
		test.Error.Message = fmt.Sprintf("The tool was stopped: it needed more memory than the limit of %v.", s.Limits.PythonMemory)
	}
	const mostShown = 64 << 10
	if test.Printed = string(outcome.Printed); test.Error != nil && len(test.Printed) > mostShown {
		test.Printed = test.Printed[:mostShown] + "…"
	}
	test.TookMS = float64(time.Since(began).Microseconds()) / 1000
	return *test, nil
}

// forModel is what the function returned or, if that is nothing, what it printed.
func (t PythonTest) forModel() string {
	text := t.Printed
	if t.Error != nil {
		text = t.Error.String()
	} else if t.Result != nil && *t.Result != "" {
		text = *t.Result
	}
	return storable(text)
}

// storable replaces what a database's text cannot hold.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
