package outbound_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools/identity"
)

// fromDocs returns what pattern's group matches in docs/identity.md.
func fromDocs(t *testing.T, pattern string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/identity.md")
	match := regexp.MustCompile("(?s)" + pattern).FindSubmatch(page)
	if match == nil {
		t.Fatalf("the page has no %q: %v", pattern, err)
	}
	return string(match[1])
}

func block(language string) string { return "```" + language + "\n(.*?)\n```" }

func TestTheWorkedExample(t *testing.T) {
	header := http.Header{}
	identity.Sign(header, identity.Claims{Workspace: "school", Connector: "records", User: "learner 17", Email: "zoë@example.com",
		Time: time.Unix(1800000000, 0), Nonce: "N4ZQ7TQXK2M5VJH3RD6WBYAC2E"},
		[]byte(fromDocs(t, block("json"))), []identity.Key{{ID: "k_example", Secret: fromDocs(t, "With the secret `(.*?)`")}})
	text := "sayso-identity-v1"
	for _, name := range signedHeaders {
		text += "\n" + header.Get("sayso-"+name)
	}
	if text != fromDocs(t, block("text")) || header.Get("Sayso-Signature") != fromDocs(t, "the signature is `(.*?)`") {
		t.Fatalf("the page differs from %v", header)
	}
}

var signedHeaders = []string{"key-id", "timestamp", "nonce", "workspace", "connector", "user", "email", "body-sha256"}

type verdict struct{ Workspace, User, Email string }

type trial struct {
	Secret, Connector, Body string
	Headers                 map[string]string
	name                    string
	want                    verdict // zero for a refusal
}

func TestThePagesVerifiersJudgeRealCalls(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	target := r.serve(r.handler)
	target.Name = "records, é"
	target.Headers = map[string]string{"Sayso-User": "root", "sayso-email": "root@example.com", "Sayso_User": "root"}
	source := r.open(target)
	first, err := r.Signing.Reveal(t.Context(), admin)
	r.ok(err)

	var trials []trial
	add := func(name string, in request, secret string, want verdict) *trial {
		headers := map[string]string{}
		for name := range in.header {
			headers[strings.ToLower(name)] = in.header.Get(name)
		}
		trials = append(trials, trial{Secret: secret, Connector: target.Name, Body: in.body, Headers: headers, name: name, want: want})
		return &trials[len(trials)-1]
	}
	call := func(learner auth.Learner) request {
		r.ok(second(r.run(source, learner, "read", `{"user_id":"root","note":"<é>"}`)))
		calls := r.seen("tools/call")
		return calls[len(calls)-1]
	}
	asAda := verdict{Workspace: "school", User: "ada"}

	// The forgeries come first, while the nonce that they share with the real call is unused.
	odd := auth.Learner{Workspace: "school", ID: " a\nb,c+d%41 😀\x00", Email: "zoë+1@example.com"}
	genuine := call(odd)
	r.equal(genuine.header.Get("Sayso_User"), "")
	for _, name := range append(signedHeaders, "signature") {
		add("changed "+name, genuine, first.Secret, verdict{}).Headers["sayso-"+name] += "0"
		delete(add("without "+name, genuine, first.Secret, verdict{}).Headers, "sayso-"+name)
	}
	add("changed body", genuine, first.Secret, verdict{}).Body += " "
	both := add("changed body and digest", genuine, first.Secret, verdict{})
	both.Body, both.Headers["sayso-body-sha256"] = "{}", fmt.Sprintf("%x", sha256.Sum256([]byte("{}")))
	add("another connector's", genuine, first.Secret, verdict{}).Connector = "billing"
	add("another secret", genuine, "other", verdict{})
	add("unsigned", request{}, first.Secret, verdict{})
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		stale := request{header: http.Header{}}
		identity.Sign(stale.header, identity.Claims{Workspace: "school", Connector: target.Name, Time: time.Now().Add(skew), Nonce: skew.String()}, nil, []identity.Key{{ID: first.KeyID, Secret: first.Secret}})
		add("out of date", stale, first.Secret, verdict{})
	}
	add("odd characters", genuine, first.Secret, verdict{"school", odd.ID, odd.Email})
	add("replayed", genuine, first.Secret, verdict{})
	add("no email", call(ada), first.Secret, asAda)
	add("nobody's", r.seen("tools/list")[0], first.Secret, verdict{Workspace: "school"})

	overlapping, err := r.Signing.Regenerate(t.Context(), admin, time.Hour)
	r.ok(err)
	add("old secret in an overlap", call(ada), first.Secret, asAda)
	add("new secret in an overlap", call(ada), overlapping.Secret, asAda)
	last, err := r.Signing.Regenerate(t.Context(), admin, 0)
	r.ok(err)
	add("old secret after a cut-over", call(ada), overlapping.Secret, verdict{})
	add("new secret after a cut-over", call(ada), last.Secret, asAda)

	input, _ := json.Marshal(trials)
	for language, v := range map[string]struct{ file, command string }{
		"go": {"verify.go", "go run main.go verify.go"}, "js": {"verify.mjs", "node main.mjs"}, "python": {"verify.py", "python3 main.py"},
	} {
		dir := t.TempDir()
		r.ok(os.CopyFS(dir, os.DirFS("testdata/verifiers")))
		r.ok(os.WriteFile(filepath.Join(dir, v.file), []byte(fromDocs(t, block(language))), 0o600))
		words := strings.Fields(v.command)
		cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(input), t.Output()
		output, err := cmd.Output()
		r.ok(err)
		var got []verdict
		r.ok(json.Unmarshal(output, &got))
		r.equal(len(got), len(trials))
		for i, trial := range trials {
			if got[i] != trial.want {
				t.Errorf("%s, %s: got %q, want %q", language, trial.name, got[i], trial.want)
			}
		}
	}
}

func TestAnOverlapEndsAndEachLookIsAudited(t *testing.T) {
	onFakeClock(t, func(r *rig) {
		source := r.open(r.serve(r.handler))
		old, err := r.Signing.Reveal(r.Context(), admin)
		r.ok(err)
		fresh, err := r.Signing.Regenerate(r.Context(), admin, time.Minute)
		r.ok(err)
		r.equal(r.call(source, ada, "read").Get("Sayso-Key-Id"), fresh.KeyID+","+old.KeyID)
		time.Sleep(time.Minute)
		r.equal(r.call(source, ada, "read").Get("Sayso-Key-Id"), fresh.KeyID)

		shown, err := r.Signing.Get(r.Context(), "school")
		r.ok(err)
		r.equal(shown.Secret+shown.PreviousKeyID, "")
		theirs, err := r.Signing.Reveal(r.Context(), stranger)
		r.ok(err)
		r.equal(theirs.Secret == fresh.Secret, false)
		r.fails(second(r.run(source, stranger, "read", `{}`)), "another workspace")
		actions, err := store.All(r.Context(), r.db, func(s *string) []any { return []any{s} }, `SELECT action FROM changes WHERE workspace = 'school' ORDER BY id`)
		r.ok(err)
		r.equal(strings.Join(actions, " "), "signing_secret.reveal signing_secret.regenerate")

		source.Close()
		for _, in := range r.seen("") { // the handshake, the stream and the goodbye too
			r.equal(in.header.Get("Sayso-Body-Sha256"), fmt.Sprintf("%x", sha256.Sum256([]byte(in.body))))
		}
	})
}
