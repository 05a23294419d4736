package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

const (
	callerAddress, publicAddress, privateAddress = "198.51.100.2", "198.51.100.1", "10.0.0.2"
	// inNamespace marks the run of a test that has a network of its own, with no way out.
	inNamespace = "SAYSO_TEST_IN_NAMESPACE"
)

// natScript puts the namespace "inside" behind a NAT. Each of three servers gets
// one HTTP port, and then one UDP port, the same, or only a TURN relay over TCP.
const natScript = `set -e
mount -t tmpfs none /run
ip link set lo up
ip netns add nat
ip netns add inside
ip link add outer type veth peer name wan netns nat
ip -n nat link add lan type veth peer name inner netns inside
ip addr add ` + callerAddress + `/24 dev outer
ip -n nat addr add ` + publicAddress + `/24 dev wan
ip -n nat addr add 10.0.0.1/24 dev lan
ip -n inside addr add ` + privateAddress + `/24 dev inner
ip link set outer up
for link in wan lan; do ip -n nat link set $link up; done
for link in lo inner; do ip -n inside link set $link up; done
ip route add default via ` + publicAddress + `
ip -n inside route add default via 10.0.0.1
ip netns exec nat sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
ip netns exec nat nft -f - <<END
table ip nat {
	chain in {
		type nat hook prerouting priority -100
		ip daddr ` + publicAddress + ` tcp dport { 8081, 8082, 8083, 3478 } dnat to ` + privateAddress + `
		ip daddr ` + publicAddress + ` udp dport { 8441, 8442 } dnat to ` + privateAddress + `
	}
	chain out {
		type nat hook postrouting priority 100
		oifname wan masquerade
	}
	chain through {
		type filter hook forward priority 0; policy drop
		ct state established accept
		ct status dnat accept
		iifname lan accept
	}
}
END
exec "$@"`

func TestF15_BehindANAT(t *testing.T) {
	t.Parallel()
	if os.Getenv(inNamespace) == "" {
		again := exec.CommandContext(t.Context(), "unshare", "--user", "--map-root-user", "--net", "--mount",
			"sh", "-c", natScript, "sh", self(t), "-test.v", "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), inNamespace+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
		out, err := again.CombinedOutput()
		if err != nil || strings.Count(string(out), "--- PASS") != 4 {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	t.Run("with the public address", func(t *testing.T) {
		t.Parallel()
		serveInside(t, 1, "host: "+privateAddress+", public_address: "+publicAddress).holdCalls(20, client.WebRTC)
	})
	t.Run("without it", func(t *testing.T) {
		t.Parallel()
		s := serveInside(t, 2, "")
		s.holdCalls(20, client.WebSocket)
		s.until("the log names the setting", func() bool { return strings.Contains(s.stderr.String(), "set webrtc.public_address") })
	})
	t.Run("through TURN", func(t *testing.T) {
		t.Parallel()
		const secret = "shared-with-the-relay"
		relay := launch(t, "HOME=.", "ip", "netns", "exec", "inside", "turnserver", "-n", "--no-cli", "--no-tls", "--no-dtls", "--no-udp",
			"--log-file=stdout", "--pidfile=pid", "--userdb=db", "--listening-ip="+privateAddress, "--realm=sayso", "--use-auth-secret", "--static-auth-secret="+secret)
		relay.until("the relay listens", func() bool { return accepts(publicAddress + ":3478") })
		settings := `turn: {urls: ["turn:` + publicAddress + `:3478?transport=tcp"], secret: ` + secret + `}`
		serveInside(t, 3, settings).holdCalls(2, client.WebRTC)
	})
}

func accepts(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

// hiddenServer is behind the NAT. Its assistant speaks only when spoken to.
type hiddenServer struct {
	*process
	url, data string
}

func serveInside(t *testing.T, number int, webRTC string) hiddenServer {
	voice := xaiemu.New(emulator.Script{Hear: func(media.Clip) string { return "Hello." },
		Model: llm.ModelFunc(func(_ context.Context, _ llm.Request, onText func(string)) (llm.Reply, error) {
			onText("Hello there.")
			return llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Text: "Hello there."}}, nil
		})})
	listener, err := net.Listen("tcp", callerAddress+":0")
	must(t, err)
	provider := &http.Server{Handler: voice}
	var serving sync.WaitGroup
	serving.Go(func() { _ = provider.Serve(listener) })
	t.Cleanup(func() {
		voice.Close()
		_ = provider.Close()
		serving.Wait()
	})
	account := voice.Config(listener.Addr().String())
	s := hiddenServer{url: fmt.Sprintf("http://%s:808%d", publicAddress, number), data: t.TempDir()}
	s.process = launch(t, fmt.Sprint("SAYSO_WEBRTC_PORT=844", number), "ip", "netns", "exec", "inside", self(t), "serve", "--data", s.data,
		"--listen", fmt.Sprint("0.0.0.0:808", number), "--config", writeFile(t, "sayso.yaml", fmt.Appendf(nil, `
webrtc: {%s}
providers: {xai: {api_key: %s, url: %q}}
workspaces: [{name: school, assistants: [{name: tutor, voice: {provider: xai}}]}]
`, webRTC, account.APIKey, account.URL)))
	s.printed(`(listening)`)
	return s
}

// holdCalls has each of n callers, all on the line at once, speak and hear the answer over transport.
func (s hiddenServer) holdCalls(n int, transport string) {
	callers := make([]*hearer, n)
	var all sync.WaitGroup
	for i := range callers {
		all.Go(func() {
			// A busy machine can make a sound handshake miss its 3 s.
			for tries := 0; tries < 3 && (callers[i] == nil || callers[i].transport != transport); tries++ {
				callers[i] = s.dial(fmt.Sprint("learner", i, "-", tries))
			}
		})
		if transport == client.WebRTC {
			all.Wait() // falling back is only waiting, but handshakes compete
		}
	}
	all.Wait()
	for i, c := range callers {
		if c == nil || c.transport != transport {
			s.t.Fatalf("call %d did not start on %s: %+v", i, transport, c)
		}
	}
	for i, c := range callers {
		all.Go(func() {
			if !c.getsAnswer() {
				s.t.Errorf("call %d heard no answer", i)
			}
		})
	}
	all.Wait()
}

type hearer struct {
	*client.Call
	transport string
	heard     atomic.Bool
}

func (s hiddenServer) dial(user string) *hearer {
	h, started := &hearer{}, make(chan string, 1)
	token, err := app.IssueToken(config.Config{Data: s.data}, auth.Learner{Workspace: "school", ID: user}, time.Hour)
	if err == nil {
		h.Call, err = (&client.Client{URL: s.url, Token: token}).Call(s.t.Context(), client.CallOptions{
			Assistant: "tutor",
			OnEvent: func(e client.Event) {
				if e.Type == "call.started" {
					started <- e.Call.Transport
				}
			},
			OnSound: func(pcm []int16, _ bool) { h.heard.CompareAndSwap(false, loud(pcm)) },
		})
	}
	if err != nil {
		s.t.Error(err)
		return nil
	}
	s.t.Cleanup(func() { _ = h.Hangup() })
	select {
	case h.transport = <-started:
	case <-h.Done():
	}
	return h
}

func (h *hearer) getsAnswer() bool {
	speech, silence := voicetest.Tone(media.FrameTime, client.Rate), make([]int16, media.Samples(media.FrameTime, client.Rate))
	frames := time.NewTicker(media.FrameTime)
	defer frames.Stop()
	for n := 0; !h.heard.Load() && n < int(patience/media.FrameTime); n++ {
		if <-frames.C; n%150 < 20 {
			h.Speak(speech)
		} else {
			h.Speak(silence)
		}
	}
	return h.heard.Load()
}
