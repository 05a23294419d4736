package connector_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/connector"
)

const seats = `{"type":"object","properties":{"seats":{"type":"integer"},"day":{"type":"string"}}}`

var reserve = mcptest.Tool{Name: "reserve", Question: &mcptest.Question{Message: "Is the-api-key yours?", Schema: seats}}

// ask runs a tool for a learner who answers its questions with answer.
func ask(ctx context.Context, c *connector.Connector, learner, tool string, answer tools.Ask) outcome {
	return runAs(ctx, c, tools.Request{Learner: auth.Learner{ID: learner}, Tool: tool, Ask: answer})
}

// fills is a learner who enters values in the form.
func fills(values string) tools.Ask {
	return func(_ context.Context, question approval.Question) (card approval.Approval, err error) {
		var entered map[string]json.RawMessage
		form, err := approval.ParseForm(question.Schema)
		if err = errors.Join(err, json.Unmarshal([]byte(values), &entered)); err == nil {
			card.State = approval.Approved
			card.Values, err = form.Fill(entered)
		}
		return card, err
	}
}

func ends(state approval.State) tools.Ask {
	return func(context.Context, approval.Question) (approval.Approval, error) {
		return approval.Approval{State: state}, nil
	}
}

func neverAsked(t *testing.T) tools.Ask {
	return func(_ context.Context, question approval.Question) (approval.Approval, error) {
		t.Errorf("the learner was asked %q", question.Message)
		return approval.Approval{}, nil
	}
}

func TestEachEndOfAQuestionReachesTheServer(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.Add(reserve)
		c, ctx := p.connect(connector.Config{Headers: map[string]string{"X-Api-Key": "the-api-key"}}), t.Context()
		ask(ctx, c, "ada", "reserve", func(ctx context.Context, question approval.Question) (approval.Approval, error) {
			if question.Message != "Is [secret] yours?" || string(question.Schema) != seats {
				t.Errorf("the form says %q, with %s", question.Message, question.Schema)
			}
			time.Sleep(10 * time.Minute)
			return fills(`{"seats":2}`)(ctx, question)
		}).want(t, "succeeded", `accept {"seats":2}`)
		ask(ctx, c, "ada", "reserve", ends(approval.Denied)).want(t, "succeeded", "decline")
		ask(ctx, c, "ada", "reserve", ends(approval.Expired)).want(t, "succeeded", "cancel")

		// After a hang-up an open call is told, and one that has ended is not sent again.
		before := len(p.Calls())
		if cut := ask(ctx, c, "ada", "reserve", ends(approval.Cancelled)); p.kind == stateful {
			cut.want(t, "succeeded", "cancel")
		} else {
			cut.want(t, "failed", "did not finish")
		}
		p.wantCalls(before + 1)
		ask(ctx, c, "ada", "reserve", func(context.Context, approval.Question) (approval.Approval, error) {
			return approval.Approval{State: approval.Approved}, errors.New("switched off")
		}).want(t, "failed", "")
		p.wantCalls(before + 2)
	}, stateless, stateful)
}

func TestLearnersWhoShareASessionGetTheirOwnQuestions(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.Add(reserve)
		c := p.connect(connector.Config{})
		var learners sync.WaitGroup
		for i := range 8 {
			learners.Go(func() {
				values := fmt.Sprintf(`{"seats":%d}`, i)
				ask(t.Context(), c, fmt.Sprint(i), "reserve", func(ctx context.Context, question approval.Question) (approval.Approval, error) {
					time.Sleep(time.Duration(8-i) * time.Second)
					return fills(values)(ctx, question)
				}).want(t, "succeeded", values)
			})
		}
		learners.Wait()
	}, stateless, stateful)
}

func TestAQuestionOutsideItsCallIsShownOnlyIfItCanBeNobodyElses(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.AddStray(reserve)
		strays := make(chan struct{}, 2)
		c := p.connect(connector.Config{OnStrayQuestion: func() { strays <- struct{}{} }})
		ask(t.Context(), c, "ada", "reserve", fills(`{"seats":2}`)).want(t, "succeeded", "accept")
		ask(t.Context(), c, "bob", "reserve", neverAsked(t)).want(t, "succeeded", "cancel")
		if len(strays) != 2 {
			t.Errorf("%d stray questions were reported", len(strays))
		}
	}, stateful)
}

func TestAQuestionEndsWhenTheServerWithdrawsItOrTheCallEnds(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		c := p.connect(connector.Config{})
		p.on("tools/call", func(w http.ResponseWriter, m mcptest.Message) {
			w.Header().Set("Content-Type", "text/event-stream")
			question := `"id":%d,"method":"elicitation/create","params":{"message":"?","requestedSchema":` + seats + `}`
			for _, message := range []string{fmt.Sprintf(question, 1), `"method":"notifications/cancelled","params":{"requestId":1}`,
				fmt.Sprintf(question, 2), `"id":` + string(m.ID) + `,"result":{"content":[{"type":"text","text":"never mind"}]}`} {
				fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",%s}\n\n", message)
				_ = http.NewResponseController(w).Flush()
				time.Sleep(time.Second)
			}
		})
		waits := make(chan time.Duration, 2)
		ask(t.Context(), c, "ada", "echo", func(ctx context.Context, _ approval.Question) (approval.Approval, error) {
			began := time.Now()
			<-ctx.Done()
			waits <- time.Since(began)
			return approval.Approval{State: approval.Cancelled}, nil
		}).want(t, "succeeded", "never mind")
		if len(waits) != 2 || <-waits != time.Second || <-waits != time.Second {
			t.Error("the questions did not end with their withdrawal and with the call")
		}
		time.Sleep(time.Second)
		synctest.Wait()
	}, stateful)
}

func TestOnlyFormsAreShown(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		c := p.connect(connector.Config{})
		for request, want := range map[string]string{
			`{"method":"` + string(mcp.MethodElicitationCreate) + `","params":{"mode":"url","message":"Pay","url":"https://pay.example"}}`: "not links",
			`{"method":"sampling/createMessage","params":{}}`: "is not offered",
		} {
			p.on("tools/call", result(`{"resultType":"input_required","inputRequests":{"a":`+request+`}}`))
			ask(t.Context(), c, "ada", "echo", neverAsked(t)).want(t, "failed", want)
		}
		p.wantCalls(2)
	}, stateless)
}
