package doctor

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
)

const records = "Connector records in school"

func (r *rig) addConnector(server http.Handler) *config.Connector {
	r.Config.Workspaces[0].Connectors = []config.Connector{{Name: "records", URL: "http://" + r.network.Serve(r, server) + "/mcp"}}
	r.tutor().Connectors = []string{"records"}
	return &r.Config.Workspaces[0].Connectors[0]
}

func TestAConnectorIsListedAndNeverRun(t *testing.T) {
	once(t, func(r *rig) {
		server := mcptest.New(mcptest.Tool{Name: "get_grades"}, mcptest.Tool{Name: "sound_check"}, mcptest.Tool{Name: "wipe"},
			mcptest.Tool{Name: "odd", Schema: `{"type":"string"}`})
		connector := r.addConnector(server)
		r.run()
		r.want("ok", records, "4 listed, 4 offered")

		connector.Tools, connector.SkipApproval = []string{"get_grades", "sound_check", "odd", "get_marks"}, []string{"sound_check", "get_grade"}
		r.addVoice("gemini")
		r.cooperate()
		r.run()
		r.want("warn", records, "4 listed, 3 offered", `tools names "get_marks"`, `skip_approval names "get_grade"`, `Gemini Live cannot take "odd"`)
		r.wantNo(`"get_grades"`)
		if calls := server.Calls(); len(calls) > 0 {
			r.Errorf("tools ran: %v", calls)
		}
	})
}

func TestAConnectorThatFails(t *testing.T) {
	once(t, func(r *rig) {
		connector := r.addConnector(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			http.Error(w, request.Header.Get("Authorization"), http.StatusUnauthorized)
		}))
		connector.Headers = map[string]string{"Authorization": "Bearer " + wrongKey}
		connector.URL += "?token=" + wrongKey
		r.run()
		r.want("FAIL", records, "credentials", "Next:")

		connector.URL = "http://127.0.0.1:99/mcp"
		r.run()
		r.want("FAIL", records, "could not be reached")

		r.Config.Network.Allow = nil
		r.run()
		r.want("FAIL", records, "network.allow")
	})
}

func TestAReportIsBounded(t *testing.T) {
	once(t, func(r *rig) {
		connector := r.addConnector(mcptest.New(mcptest.Tool{Name: "get_grades"}))
		for i := range 1000 {
			connector.SkipApproval = append(connector.SkipApproval, fmt.Sprint("gone", i))
		}
		r.run()
		r.want("warn", records, fmt.Sprintf("(%d more lines)", 1001-mostLines))
	})
}

func TestPrintedLinesAreClean(t *testing.T) {
	cfg := config.Default()
	cfg.Models["local"] = config.Account{APIKey: wrongKey, URL: "http://127.0.0.1/v1?code=0123456789"}
	got := newCleaner(cfg)("refused " + wrongKey + "\nok\x1b[2J at /v1?code=0123456789")
	if want := "refused [secret] ok [2J at /v1?[secret]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
