package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/certs"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/media"
)

func (d Doctor) serverChecks() []check {
	checks := []check{
		{title: "Configuration", run: d.checkConfiguration},
		{title: "D" + store.Describe(d.Config.Store())[1:], run: d.checkData},
		{title: "Ports", run: d.checkPorts},
		{title: "Python sandbox", run: d.checkPython},
	}
	if d.Config.Redis != "" {
		checks = append(checks, check{title: "Redis", run: d.checkRedis})
	}
	if d.Config.TLS.Certificate != "" {
		checks = append(checks, check{title: "TLS certificate", run: d.checkCertificate})
	}
	return checks
}

func (d Doctor) checkCertificate(_ context.Context, r *report) {
	const soon = 7 * 24 * time.Hour
	pair, err := certs.Read(d.Config.TLS.Certificate, d.Config.TLS.Key)
	if err != nil {
		r.fail(err, "correct tls.certificate and tls.key.")
		return
	}
	names, until := strings.Join(pair.Leaf.DNSNames, ", "), pair.Leaf.NotAfter.Format(time.DateOnly)
	switch left := time.Until(pair.Leaf.NotAfter); {
	case left <= 0:
		r.fail(fmt.Errorf("it expired on %s", until), "renew it.")
	case left < soon:
		r.warn("It expires on %s.", until)
	default:
		r.note("It is valid until %s, for %s.", until, cmp.Or(names, "no host name"))
	}
}

func (d Doctor) checkConfiguration(_ context.Context, r *report) {
	if len(d.Config.Workspaces) == 0 {
		r.warn("There is no workspace in the configuration (--config), and those made in the console are not checked.")
		return
	}
	r.note("Workspaces: %d. Assistants: %d.", len(d.Config.Workspaces), len(d.assistants()))
}

func (d Doctor) checkData(ctx context.Context, r *report) {
	folder, err := store.Inspect(ctx, d.Config.Store())
	if err == nil && folder.HasDatabase {
		err = store.CheckPages(ctx, d.Config.Store())
	}
	switch {
	case err != nil && d.Config.Database != "":
		r.fail(err, "check the database setting, that PostgreSQL is running and accepts this user, and that this version of Sayso is no older than the other nodes.")
		return
	case err != nil:
		r.fail(err, "run as the user and the version of Sayso that own this folder, restore a backup, or choose another with --data.")
		return
	case folder.InUse:
		r.note("A running server is using it.")
	case folder.HasDatabase:
		r.note("This version can read its database.")
	default:
		r.note("The first start will set up the database.")
	}
	key, err := auth.ReadKey(d.Config.SecretKey, d.Config.Data)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.fail(err, "restore the key file. Without it, stored secrets are lost: see `sayso rotate-key --help`.")
	} else if folder.HasDatabase {
		if err := vault.CheckKey(ctx, d.Config.Store(), key); err != nil {
			r.fail(err, "check that --config and --data are those that the server starts with.")
		}
	}
}

func (d Doctor) checkPorts(ctx context.Context, r *report) {
	const chooseAnother = "stop what holds the address, or choose another with "
	address, err := net.ResolveTCPAddr("tcp", d.Config.Listen)
	if err != nil {
		r.fail(err, "correct listen or --listen.")
		return
	}
	host := address.AddrPort().Addr().Unmap()
	serving := false
	switch listener, err := net.ListenTCP("tcp", address); {
	case err == nil:
		_ = listener.Close()
		r.note("HTTP: %s is free.", d.Config.Listen)
	case errors.Is(err, syscall.EADDRINUSE) && isSayso(ctx, host, address.Port):
		serving = true
		r.note("HTTP: a Sayso is already serving at %s.", d.Config.Listen)
	case errors.Is(err, syscall.EADDRINUSE) && d.Config.TLS.On():
		serving = true
		r.warn("HTTPS: %s is in use. That is as it should be only if this server is running.", d.Config.Listen)
	default:
		r.fail(err, chooseAnother+"listen or --listen.")
	}

	host, number := d.Config.WebRTC.MediaHost(host), d.Config.WebRTC.Port
	switch port, err := media.NewWebRTC(media.WebRTCConfig{Host: host, Port: number}); {
	case err == nil && number == 0:
		_ = port.Close()
		r.note("Media: a free port is picked at each start.")
	case err == nil:
		_ = port.Close()
		r.note("Media: port %d is free for UDP and TCP.", number)
	case errors.Is(err, syscall.EADDRINUSE) && serving:
		r.note("Media: port %d is in use, as it would be by that server.", number)
	default:
		r.fail(err, chooseAnother+"webrtc.port or SAYSO_WEBRTC_PORT.")
	}
	adviseOnReach(r, host, d.Config.WebRTC.PublicAddresses)
}

func adviseOnReach(r *report, host netip.Addr, public []netip.Addr) {
	if !host.IsLoopback() && len(public) == 0 {
		r.warn("The server listens beyond this machine, and webrtc.public_address is not set. " +
			"Behind a NAT or in a container, set it, or calls will fall back to the WebSocket transport.")
	}
}

// isSayso asks whatever holds the HTTP port for the title of its API.
func isSayso(ctx context.Context, host netip.Addr, port int) bool {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if !host.IsValid() || host.IsUnspecified() {
		host = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	var api struct{ Info struct{ Title string } }
	server := client.Client{URL: "http://" + netip.AddrPortFrom(host, uint16(port)).String(), Dial: new(net.Dialer).DialContext}
	return server.Do(ctx, http.MethodGet, "/openapi.json", nil, &api) == nil && api.Info.Title == "Sayso"
}
