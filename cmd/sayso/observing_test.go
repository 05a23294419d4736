package main

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestMetricsHaveTheirOwnListenerAndTheLogIsJSON(t *testing.T) {
	t.Parallel()
	s := serve(t, "", "--config", writeFile(t, "sayso.yaml", []byte("log_format: json\nmetrics: {listen: '127.0.0.1:0'}")))
	var address string
	s.until("the log names the metrics' address", func() bool { return strings.Contains(s.stderr.String(), "serving metrics") })
	for line := range strings.Lines(s.stderr.String()) {
		var record struct{ Msg, Address string }
		if must(t, json.Unmarshal([]byte(line), &record)); record.Msg == "serving metrics" {
			address = record.Address
		}
	}
	wantRefusal(t, s.Do(t.Context(), http.MethodGet, "/metrics", nil, nil), http.StatusNotFound)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", http.NoBody)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	contains(t, string(body), "sayso_database_up 1", `sayso_http_requests_total{route="other",status="404"} 1`)
}
