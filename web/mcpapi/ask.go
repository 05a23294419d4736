package mcpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/tools"
)

func askTool(assistants []*realtime.Assistant) mcp.Tool {
	var names, titles []string
	for _, a := range assistants {
		names, titles = append(names, a.Name), append(titles, fmt.Sprintf("%s (%s)", a.Name, a.Title))
	}
	return mcp.NewTool("ask_assistant",
		mcp.WithDescription("Send a message to one of the user's assistants in Sayso, and get its reply. It may use its tools, and wait for the user to approve them."),
		mcp.WithString("message", mcp.Required()),
		mcp.WithString("assistant", mcp.Enum(names...), mcp.Description("Who to ask in a new thread: "+strings.Join(titles, ", ")+". The default is the first.")),
		mcp.WithString("thread_id", mcp.Description("From an earlier reply, to continue that conversation. Leave it out to start a new one.")))
}

type question struct {
	Message   string `json:"message"`
	Assistant string `json:"assistant"`
	ThreadID  string `json:"thread_id"`
}

type answer struct {
	ThreadID string `json:"thread_id"`
	Reply    string `json:"reply"`
	// Problem is what the server had to say in place of a whole reply.
	Problem string     `json:"problem,omitempty"`
	Tools   []toolUsed `json:"tools,omitempty"`
}

type toolUsed struct {
	Connector string       `json:"connector"`
	Tool      string       `json:"tool"`
	Status    tools.Status `json:"status"`
}

// ask puts a message to an assistant. The call stands for the page that asked, so the reply and its cards end with it.
func ask(ctx context.Context, c *call) (*mcp.CallToolResult, error) {
	var q question
	switch err := json.Unmarshal(c.arguments, &q); {
	case err != nil || strings.TrimSpace(q.Message) == "":
		return nil, fault.New(fault.Invalid, "the arguments are message, which must not be empty, and optionally assistant and thread_id; all are text")
	case len(q.Message) > int(c.engine.Limits.ChatMessage): // before a thread is made for it
		return nil, fault.New(fault.TooLarge, "the limit of a chat message is %d bytes", c.engine.Limits.ChatMessage)
	}
	from, err := c.openThread(ctx, pasted.Trim(q.ThreadID), pasted.Trim(q.Assistant))
	if err != nil {
		return nil, err
	}
	if cause := c.stillWanted(ctx); cause != nil {
		return mcp.NewToolResultError("Nothing was asked. " + cause.Error()), nil
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer c.engine.OpenRequest(c.learner, c.id, func() error {
		cause := c.stillWanted(ctx)
		if isFinal(cause) {
			stop(cause)
		}
		return cause
	})()
	asked, err := c.engine.Send(context.WithoutCancel(ctx), c.learner, from.ThreadID, realtime.MessageRequest{Text: q.Message, Page: c.id})
	if err != nil {
		return nil, err
	}
	events, err := c.followReply(ctx, from, asked.ID)
	if err != nil {
		why := cmp.Or[error](context.Cause(ctx), unchecked)
		err = errors.Join(err, c.engine.ClosePageSaying(context.WithoutCancel(ctx), c.learner, c.id, why.Error()))
		if ctx.Err() == nil {
			return nil, err
		}
	}
	a := answerFrom(from.ThreadID, events)
	if cause := context.Cause(ctx); cause != nil {
		a.Problem = cause.Error()
	} else if a.Reply == "" {
		a.Problem = cmp.Or(a.Problem, "The assistant stopped without a reply.")
	}
	result, err := mcp.NewToolResultJSON(a)
	if err == nil {
		result.IsError = a.Problem != ""
	}
	return result, err
}

// openThread returns the end of the thread with this id, or of a new one.
func (c *call) openThread(ctx context.Context, id, assistant string) (realtime.Position, error) {
	from := realtime.Position{ThreadID: id, Revision: -1}
	if id == "" {
		if all := c.engine.Assistants(c.learner); assistant == "" && len(all) > 0 {
			assistant = all[0].Name
		}
		thread, err := c.engine.CreateThread(ctx, c.learner, assistant)
		if err != nil {
			return from, err
		}
		from.ThreadID = thread.ID
		return from, c.engine.DB.WriteFor(ctx, c.learner.Key(), func(ctx context.Context, tx *store.Tx) error {
			_, err := tx.ExecContext(ctx, `INSERT INTO mcp_threads (thread_id, agent) VALUES ($1, $2)`, thread.ID, c.learner.OutsideAgent)
			return err
		})
	}
	type row struct {
		seq              int64
		assistant, agent string
	}
	thread, err := store.First(store.All(ctx, c.engine.DB, func(r *row) []any { return []any{&r.seq, &r.assistant, &r.agent} },
		`SELECT seq, assistant, COALESCE(agent, '') FROM threads LEFT JOIN mcp_threads ON thread_id = id WHERE id = $1 AND workspace = $2 AND learner = $3`,
		id, c.learner.Workspace, c.learner.ID))
	// The user's own threads hold their words and their grants, and a secret gives neither away.
	if secret := c.who.Learner.OutsideAgent; err == nil && secret != "" && secret != thread.agent {
		err = store.ErrNotFound
	}
	if err != nil {
		return from, fmt.Errorf("the thread %w", err)
	}
	if assistant != "" && assistant != thread.assistant {
		return from, fault.New(fault.Invalid, "that thread is with the assistant %q; leave out either assistant or thread_id", thread.assistant)
	}
	from.After = thread.seq
	return from, nil
}

var errReplied = errors.New("the reply is over")

// followReply returns the messages and steps after the one that asked, by id, once the assistant has no more to say.
func (c *call) followReply(ctx context.Context, from realtime.Position, asked string) (map[string]realtime.Event, error) {
	events := map[string]realtime.Event{}
	err := c.engine.Follow(ctx, c.learner, from, func(sent any) error {
		switch e, _ := sent.(realtime.Event); {
		case e.Message != nil && e.Message.ID > asked:
			events[e.Message.ID] = e
		case e.Step != nil && e.Step.ID > asked:
			events[e.Step.ID] = e
		case e.Approval != nil && e.Approval.ThreadID == from.ThreadID && e.Approval.ID > asked:
			c.onCard(*e.Approval)
		case e.State == "idle" || e.State == "listening": // the user may have taken the thread into a call
			return errReplied
		}
		return nil
	})
	if errors.Is(err, errReplied) {
		return events, nil
	}
	return events, cmp.Or(err, ctx.Err())
}

func answerFrom(threadID string, events map[string]realtime.Event) answer {
	a, said := answer{ThreadID: threadID}, map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(events)) {
		if step, message := events[id].Step, events[id].Message; step != nil {
			a.Tools = append(a.Tools, toolUsed{step.Connector, step.Tool, step.Status})
		} else if message.Text != "" {
			said[message.Role] = append(said[message.Role], message.Text)
		}
	}
	a.Reply, a.Problem = strings.Join(said["assistant"], "\n\n"), strings.Join(said["notice"], " ")
	return a
}
