package python

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/builtin"
)

const howToWrite = "With these an admin can have you write a tool in Python. A tool is one function with typed parameters " +
	"(str, int, float, bool, list, dict, Optional, Literal, Enum, dataclass, TypedDict) and a docstring; helpers' names begin with _. " +
	"It has the standard library, and no network, files or child processes. Test it first, and mend it until it works; then publish it."

// ChatTools returns the tools with which an admin has an assistant write a tool. Nobody else gets them.
func (s *Service) ChatTools(learner auth.Learner) []*tools.Connector {
	if !learner.AdministersInPerson() {
		return nil
	}
	return s.chat
}

func (s *Service) chatTools() *tools.Connector {
	return &tools.Connector{Name: "python.editor", Description: howToWrite, SkipApproval: []string{"read", "test"}, EachTime: true, Source: builtin.Source(
		builtin.Func("read", "List this workspace's Python tools, or read the code of one.", s.readInChat),
		builtin.Func("test", "Run a Python tool's code in the sandbox. Nothing is saved.", s.testInChat),
		builtin.Func("publish", "Save this Python code as a tool, and give it to this assistant.", s.publishInChat),
	)}
}

type readArgs struct {
	Name string `json:"name,omitempty" jsonschema:"Leave it out for the list."`
}

func (s *Service) readInChat(ctx context.Context, req tools.Request, args readArgs) (string, error) {
	list, err := s.List(ctx, req.Learner)
	if err != nil {
		return "", s.forChat(err)
	}
	lines := []string{fmt.Sprintf("Python tools in this workspace: %d.", len(list))}
	for _, tool := range list {
		if strings.EqualFold(tool.Name, strings.TrimSpace(args.Name)) {
			tool, err = s.Get(ctx, req.Learner, tool.ID)
			return fmt.Sprintf("Version %d:\n%s", tool.Version, tool.Code), s.forChat(err)
		}
		summary, _, _ := strings.Cut(tool.Description, "\n")
		lines = append(lines, fmt.Sprintf("%s (version %d): %s", tool.Name, tool.Version, summary))
	}
	if args.Name != "" {
		return "", fmt.Errorf("There is no tool %q. %s", args.Name, strings.Join(lines, "\n"))
	}
	return strings.Join(lines, "\n"), nil
}

type testArgs struct {
	Code      string `json:"code"`
	Arguments string `json:"arguments_json" jsonschema:"The function's arguments, as a JSON object in a string."`
}

func (s *Service) testInChat(ctx context.Context, req tools.Request, args testArgs) (string, error) {
	test, err := s.Test(ctx, req.Learner, args.Code, cmp.Or(args.Arguments, "{}"))
	if err != nil {
		return "", s.forChat(err)
	}
	printed := ""
	if test.Printed != "" {
		printed = "\nIt printed:\n" + test.Printed
	}
	if test.Error != nil {
		return "", errors.New(storable(test.Error.String() + printed))
	}
	return storable(fmt.Sprintf("%s has the schema %s\nIt returned: %s%s", test.Name, test.SchemaJSON, *cmp.Or(test.Result, new("")), printed)), nil
}

// publishArgs are all on the card, so that the admin sees each effect.
type publishArgs struct {
	Code        string `json:"code"`
	ForLearners bool   `json:"for_learners" jsonschema:"Whether learners get it too, and not only admins."`
	Replaces    string `json:"replaces,omitempty" jsonschema:"The name of the tool of which this is a new version, if it is one."`
}

func (s *Service) publishInChat(ctx context.Context, req tools.Request, args publishArgs) (string, error) {
	var old PythonTool
	if args.Replaces != "" {
		r, err := findNamed(ctx, s.DB, req.Learner.Workspace, strings.TrimSpace(args.Replaces))
		if errors.Is(err, store.ErrNotFound) {
			return "", fmt.Errorf("There is no tool %q to replace.", args.Replaces)
		} else if err != nil {
			return "", s.forChat(err)
		}
		old = s.view(r, PythonVersion{})
	}
	here := PythonAttachment{AssistantID: s.AssistantID(req.Learner.Workspace, req.Caller.Assistant), Roles: []auth.Role{auth.RoleOwner, auth.RoleAdmin}}
	if args.ForLearners {
		here.Roles = append(here.Roles, auth.RoleLearner)
	}
	if i := old.attachment(here.AssistantID); i >= 0 {
		if args.ForLearners && slices.Contains(old.Attachments[i].Roles, auth.RoleAnonymous) {
			here.Roles = append(here.Roles, auth.RoleAnonymous)
		}
		old.Attachments = slices.Delete(old.Attachments, i, i+1)
	}
	tool, err := s.Save(ctx, req.Learner, old.ID, PythonToolForm{Code: args.Code, PythonRules: PythonRules{Attachments: append(old.Attachments, here)}})
	switch {
	case err != nil:
		return "", s.forChat(err)
	case !*tool.Enabled:
		return fmt.Sprintf("Saved %s as version %d. It stays switched off until an admin switches it on in the console.", tool.Name, tool.Version), nil
	}
	return fmt.Sprintf("Published %s as version %d. You can call it from the next message or call on.", tool.Name, tool.Version), nil
}

// forChat keeps the server's own errors in its log.
func (s *Service) forChat(err error) error {
	if _, refusal := errors.AsType[*fault.Error](err); refusal || err == nil {
		return err
	}
	s.Log.Error("a chat tool for Python tools failed", "error", err)
	return errors.New("The server could not do that.")
}
