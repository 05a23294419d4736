package app

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/web/mcpapi"
)

// openAccounts sets a.Accounts, and returns the OpenID Connect provider if there is one.
func (a *App) openAccounts(ctx context.Context, cfg config.Config, options Options, key []byte) (_ *accounts.OIDC, err error) {
	settings := accounts.Options{DB: a.Engine.DB, Workspaces: a.Workspaces, EndConversations: a.Engine.EndAll, SeveralNodes: a.Node.Several(),
		TokensEnded:  func(workspace string) { a.Engine.Bus.Wake(mcpapi.Topic(workspace)) },
		PasswordCost: options.PasswordCost, Limiter: a.limiter, Log: options.Log}
	for _, workspace := range cfg.Workspaces {
		settings.Declared = append(settings.Declared, workspace.Name)
	}
	if a.Accounts, err = accounts.Open(ctx, settings); err != nil {
		return nil, err
	}
	if name := cfg.OIDC.Workspace; name != "" && !a.Workspaces.HasWorkspace(name) {
		options.Log.Warn("oidc.workspace does not exist yet, so oidc.domains let nobody in", "workspace", name)
	}
	return accounts.NewOIDC(a.Accounts, cfg, key, options.Dial)
}

// printSetupLink prints nothing once the server has an operator.
func (a *App) printSetupLink(ctx context.Context, out io.Writer, base string) error {
	code, err := a.Accounts.NewSetupCode(ctx)
	if code != "" && err == nil {
		fmt.Fprintf(out, "\nCreate the first account (this link works once):\n\n  %s\n\n", accounts.SetupURL(base, code))
	}
	return err
}

// BaseURL is where a browser finds the server that cfg describes.
func BaseURL(cfg config.Config) string {
	host, port, _ := net.SplitHostPort(cfg.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if !cfg.TLS.On() {
		return cmp.Or(cfg.PublicURL, "http://"+net.JoinHostPort(host, port))
	}
	if domains := cfg.TLS.ACME.Domains; len(domains) > 0 {
		host = domains[0]
	}
	return cmp.Or(cfg.PublicURL, "https://"+strings.TrimSuffix(net.JoinHostPort(host, port), ":443"))
}

// CheckWorkspace refuses a name that neither cfg nor its database has. The server need not be running.
func CheckWorkspace(ctx context.Context, cfg config.Config, name string) error {
	if name == DemoWorkspace || hasWorkspace(cfg, name) {
		return nil
	}
	db, err := store.Attach(ctx, cfg.Store())
	if err != nil {
		return fmt.Errorf("the configuration has no workspace %q, and %w", name, err)
	}
	defer db.Close()
	var found bool
	if err := db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM workspaces WHERE name = $1)`, name).Scan(&found); err != nil || found {
		return err
	}
	return fmt.Errorf("the server has no workspace %q", name)
}
