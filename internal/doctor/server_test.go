package doctor

import (
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store/storetest"
	"github.com/sayso-voice/sayso/media"
)

// onRealTime is for tests with real sockets.
func onRealTime(t *testing.T) *rig {
	t.Parallel()
	r := newRig(t)
	r.Timeout *= 6
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func TestAFreshFolderIsLeftUnmade(t *testing.T) {
	r := onRealTime(t)
	r.run()
	r.want("ok", "Data folder", "will set up")
	r.want("ok", "Ports", "is free")
	if _, err := os.Stat(r.Config.Data); !os.IsNotExist(err) {
		t.Errorf("the folder was made: %v", err)
	}
}

func TestBesideARunningServer(t *testing.T) {
	r := onRealTime(t)
	port, err := media.NewWebRTC(media.WebRTCConfig{Host: netip.MustParseAddr("127.0.0.1")})
	r.must(err)
	defer port.Close()
	server, err := app.New(t.Context(), r.Config, app.Options{Log: slog.New(slog.DiscardHandler)})
	r.must(err)
	defer server.Close()
	web := httptest.NewServer(server)
	defer web.Close()

	r.Config.Listen, r.Config.WebRTC.Port = web.Listener.Addr().String(), port.Port()
	r.run()
	r.want("ok", "Data folder", "running server")
	r.want("ok", "Ports", "a Sayso is already serving", "in use, as it would be")

	server.Close()
	r.Config.Listen = "127.0.0.1:0"
	r.run()
	r.want("ok", "Data folder", "can read")
	r.want("FAIL", "Ports", "address already in use", "webrtc.port")
}

func TestPortsHeldBySomethingElse(t *testing.T) {
	r := onRealTime(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"status":"ok","info":{"title":"Another API"}}`))
	}))
	defer other.Close()
	udp, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	r.must(err)
	defer udp.Close()

	r.Config.Listen, r.Config.WebRTC.Port = other.Listener.Addr().String(), udp.LocalAddr().(*net.UDPAddr).Port
	r.run()
	r.want("FAIL", "Ports", "address already in use", "--listen", "webrtc.port")
	r.wantNo("already serving")
}

func TestAdviceOnReach(t *testing.T) {
	public := []netip.Addr{netip.MustParseAddr("203.0.113.7")}
	for _, c := range []struct {
		host   netip.Addr
		public []netip.Addr
		want   verdict
	}{
		{netip.IPv6Loopback(), nil, passed},
		{netip.Addr{}, nil, warned},
		{netip.IPv4Unspecified(), nil, warned},
		{netip.IPv4Unspecified(), public, passed},
	} {
		var r report
		if adviseOnReach(&r, c.host, c.public); r.verdict != c.want {
			t.Errorf("%v with %v: %q", c.host, c.public, r.lines)
		}
	}
}

func TestADataFolderThatWouldStopTheServer(t *testing.T) {
	t.Parallel()
	garbage := func(name string) func(*rig) {
		return func(r *rig) {
			r.must(os.Mkdir(r.Config.Data, 0o700))
			r.must(os.WriteFile(filepath.Join(r.Config.Data, name), []byte("something else"), 0o600))
		}
	}
	used := func(r *rig) {
		server, err := app.New(r.Context(), r.Config, app.Options{Log: slog.New(slog.DiscardHandler)})
		r.must(err)
		server.Close()
	}
	for want, spoil := range map[string]func(*rig){
		"the secret key is not the one": func(r *rig) {
			used(r)
			r.must(auth.ReplaceKey(r.Config.Data, auth.NewKey()))
		},
		"restore secret_key": func(r *rig) {
			used(r)
			r.must(os.Remove(filepath.Join(r.Config.Data, "secret.key")))
		},
		"is damaged": func(r *rig) { // in a table that no start reads
			r.Config.Data = storetest.Folder(r)
			storetest.Damage(r, r.Config.Data, "messages")
		},
		"not a database":     garbage("sayso.db"),
		"must hold 32 bytes": garbage("secret.key"),
		"not a directory":    func(r *rig) { r.must(os.WriteFile(r.Config.Data, nil, 0o600)) },
		"from a newer Sayso": func(r *rig) { storetest.MakeNewer(r, r.Config.Data) },
	} {
		t.Run(want, func(t *testing.T) {
			r := onRealTime(t)
			spoil(r)
			r.run()
			r.want("FAIL", "Data folder", want, "Next:")
		})
	}
}
