package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/docs"
	"github.com/sayso-voice/sayso/internal/testkit/services"
)

// nginxFrame is the part of nginx's configuration that a distribution supplies. It is one process, so that it can be killed.
const nginxFrame = `daemon off;
master_process off;
pid nginx.pid;
events { worker_connections 1000; }
http {
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	log_format routes '$request_method $uri $status $upstream_addr';
	access_log access.log routes;
	%s
}`

var (
	documented = regexp.MustCompile("(?s)```nginx\n(.*?)```")
	upstream   = regexp.MustCompile(`server [\w.-]+:\d+`)
	listen     = regexp.MustCompile(`listen [^;]+;`)
	tlsSetting = regexp.MustCompile(`ssl_\w+ [^;]+;`)
)

// Proxy starts nginx in front of the nodes, and returns its URL. The configuration
// is the one in docs/deployment.md, with the fleet's addresses and without TLS.
func (f *Fleet) Proxy(ctx context.Context) (string, error) {
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx" // which only root has in PATH
	}
	address, err := services.FreeAddress()
	if err != nil {
		return "", err
	}
	page, _ := docs.Pages.ReadFile("deployment.md")
	block := documented.FindSubmatch(page)
	if block == nil || len(upstream.FindAll(block[1], -1)) != len(f.Nodes) {
		return "", fmt.Errorf("docs/deployment.md has no nginx configuration for %d nodes", len(f.Nodes))
	}
	next := -1
	site := upstream.ReplaceAllStringFunc(string(block[1]), func(string) string {
		next++
		return "server " + f.Nodes[next].listen
	})
	site = listen.ReplaceAllString(tlsSetting.ReplaceAllString(site, ""), "listen "+address+";")
	if err := os.WriteFile(f.file("nginx.conf"), fmt.Appendf(nil, nginxFrame, site), 0o600); err != nil {
		return "", err
	}
	if f.proxy, err = run(f.file("nginx.log"), nil, program, "-p", f.folder, "-c", "nginx.conf", "-e", "stderr"); err != nil {
		return "", fmt.Errorf("nginx, which `make test` installs: %w", err)
	}
	return "http://" + address, f.proxy.answers(ctx, "http://"+address)
}

// DecidedThrough returns the node that, by the proxy's log, accepted a card's decision.
func (f *Fleet) DecidedThrough(approvalID string) (*Node, error) {
	log, err := os.ReadFile(f.file("access.log"))
	for line := range strings.Lines(string(log)) {
		if tried, ok := strings.CutPrefix(line, "POST /v1/approvals/"+approvalID+"/decision 200 "); ok {
			if i := slices.IndexFunc(f.Nodes, func(n *Node) bool { return strings.HasSuffix(tried, n.listen+"\n") }); i >= 0 {
				return f.Nodes[i], nil
			}
		}
	}
	return nil, errors.Join(err, fmt.Errorf("the proxy has not passed on a decision of %s", approvalID))
}
