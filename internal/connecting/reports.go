package connecting

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/sayso-voice/sayso/internal/workspaces"
	"github.com/sayso-voice/sayso/tools"
)

// Reports go to a model and stay in the transcript. They have no header's value and
// no address but its host, where a secret could be, and none of a server's tool
// descriptions, where orders could be.

type named struct {
	Name string `json:"name" jsonschema:"The connector's name."`
}

func hostOf(c workspaces.ConnectorView) string {
	address, err := url.Parse(c.URL)
	if err != nil {
		return ""
	}
	return address.Host
}

// someOf counts tools, and names the first of them.
func someOf(names []string) string {
	const most = 100
	switch n := len(names); {
	case n == 0:
		return "no tools"
	case n == 1:
		return "1 tool: " + names[0]
	case n > most:
		return fmt.Sprintf("%d tools: %s and %d more", n, strings.Join(names[:most], ", "), n-most)
	}
	return fmt.Sprintf("%d tools: %s", len(names), strings.Join(names, ", "))
}

func summary(c workspaces.ConnectorView) string {
	line := fmt.Sprintf("%s, at %s, is %s", c.Name, hostOf(c), c.Health.State)
	if c.Health.Cause != "" {
		line += " (" + c.Health.Cause + ")"
	}
	return line
}

func (d *desk) list(_ context.Context, req tools.Request, _ struct{}) (string, error) {
	var lines []string
	for _, c := range d.workspaces.Connectors(req.Learner) {
		lines = append(lines, fmt.Sprintf("%s. Tools: %d.", summary(c), c.Counts.Allowed))
	}
	return cmp.Or(strings.Join(lines, "\n"), "This workspace has no connectors."), nil
}

func (d *desk) inspect(ctx context.Context, req tools.Request, asked named) (string, error) {
	c, err := d.find(req.Learner, asked.Name)
	if err != nil {
		return "", err
	}
	checklist, err := d.workspaces.Tools(ctx, req.Learner, c.ID)
	if err != nil {
		return "", err
	}
	uses, err := d.workspaces.Uses(ctx, req.Learner, c.ID)
	if err != nil {
		return "", err
	}
	var assistants, headers []string
	for _, use := range uses.Assistants {
		assistants = append(assistants, use.Name)
	}
	for _, header := range c.Headers {
		headers = append(headers, header.Name)
	}
	c.Health = checklist.Health
	lines := []string{summary(c) + ".", "It has " + describe(checklist.Tools) + ".", "Attached to: " + cmp.Or(strings.Join(assistants, ", "), "no assistant") + "."}
	for _, fact := range [][2]string{{"Problem", c.Health.Message}, {"Description", c.Description}, {"Transport", c.Transport},
		{"Headers", strings.Join(headers, ", ")}, {"Credentials", strings.Join(c.Credentials, ", ")}, {"OAuth mode", c.OAuth.Mode}} {
		if fact[1] != "" {
			lines = append(lines, fact[0]+": "+fact[1])
		}
	}
	if c.Declared {
		lines = append(lines, "It is declared in the configuration file.")
	}
	return strings.Join(lines, "\n"), nil
}

// describe names tools, with whatever is unusual about each.
func describe(checklist []workspaces.ConnectorTool) string {
	var names []string
	for _, tool := range checklist {
		switch {
		case !tool.Allowed:
			tool.Name += " (filtered out)"
		case tool.Review != "reviewed":
			tool.Name += " (" + tool.Review + ", to be reviewed in the console)"
		case !tool.NeedsApproval:
			tool.Name += " (runs without approval)"
		}
		names = append(names, tool.Name)
	}
	return someOf(names)
}

func (d *desk) retest(ctx context.Context, req tools.Request, asked named) (string, error) {
	c, err := d.find(req.Learner, asked.Name)
	if err != nil {
		return "", err
	}
	result, err := d.workspaces.Test(ctx, req.Learner, workspaces.ConnectorTestForm{ConnectorID: c.ID})
	switch {
	case err != nil:
		return "", err
	case !result.OK:
		return "", stop("The test failed: %s.", result.Message)
	}
	return fmt.Sprintf("The test of %q passed. It has %s.", c.Name, describe(result.Tools)), nil
}
