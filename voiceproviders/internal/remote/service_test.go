package remote

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
)

func poster(t *testing.T, vendor Vendor, handler http.HandlerFunc) (post func() error) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	s, err := New(vendor, voiceproviders.Config{APIKey: "key", URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return func() error {
		_, err := s.Do(t.Context(), http.MethodPost, "/things", "application/json", []byte("{}"))
		return err
	}
}

func TestARequestThatCreatesIsNeverSentTwice(t *testing.T) {
	var requests atomic.Int32
	post := poster(t, Vendor{Creates: true}, func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) == 2 { // on the connection that the first left open
			panic(http.ErrAbortHandler)
		}
	})
	if first, second := post(), post(); first != nil || second == nil || requests.Load() != 2 {
		t.Errorf("%v and %v, after %d requests", first, second, requests.Load())
	}
}

func TestAServersOwnFailureIsNotALackOfCredit(t *testing.T) {
	for status, want := range map[int]bool{http.StatusForbidden: true, http.StatusServiceUnavailable: false} {
		post := poster(t, Vendor{Phrases: []Phrase{{Words: "credits", Cause: upstream.NoCredit}}}, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "credits cannot be checked", status)
		})
		if err := post(); err == nil || HasCause(err, upstream.NoCredit) != want {
			t.Errorf("HTTP %d: %v", status, err)
		}
	}
}
