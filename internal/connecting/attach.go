package connecting

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/workspaces"
	"github.com/sayso-voice/sayso/tools"
)

type pair struct {
	Connector string `json:"connector" jsonschema:"The connector's name."`
	Assistant string `json:"assistant,omitempty" jsonschema:"The assistant's name. By default, the one in this conversation."`
}

// attachment is what the card shows.
type attachment struct {
	Connector string      `json:"connector"`
	Host      string      `json:"host"`
	Assistant string      `json:"assistant"`
	Roles     []auth.Role `json:"roles"`
}

func (d *desk) findPair(_ context.Context, req tools.Request, asked pair) (attachment, error) {
	c, a, err := d.unattached(req.Learner, asked.Connector, cmp.Or(pasted.Trim(asked.Assistant), req.Caller.Assistant))
	roles := slices.DeleteFunc(slices.Clone(a.Roles), func(role auth.Role) bool { return role == auth.RoleAnonymous && !c.AllowAnonymous })
	return attachment{Connector: c.Name, Host: hostOf(c), Assistant: a.Name, Roles: roles}, err
}

// unattached finds a connector and an assistant that could be given it.
func (d *desk) unattached(admin auth.Learner, connector, assistant string) (c workspaces.ConnectorView, a workspaces.AssistantView, err error) {
	if c, err = d.find(admin, connector); err != nil {
		return c, a, err
	}
	all := d.workspaces.AssistantViews(admin)
	i := slices.IndexFunc(all, func(a workspaces.AssistantView) bool { return strings.EqualFold(a.Name, assistant) })
	if i < 0 {
		var names []string
		for _, a := range all {
			names = append(names, a.Name)
		}
		return c, a, stop("This workspace has no assistant named %.64q. It has: %s.", assistant, strings.Join(names, ", "))
	}
	switch a = all[i]; {
	case slices.ContainsFunc(a.Attachments, func(at workspaces.Attachment) bool { return at.ConnectorID == c.ID }):
		err = stop("%q is already attached to %q.", c.Name, a.Name)
	case a.Declared:
		err = stop("%q is declared in the configuration file, so it cannot be changed here. Attach the connector to an assistant that was made in the console.", a.Name)
	}
	return c, a, err
}

func (d *desk) attach(ctx context.Context, req tools.Request, plan attachment) (string, error) {
	c, a, err := d.unattached(req.Learner, plan.Connector, plan.Assistant)
	if err != nil {
		return "", err
	} else if hostOf(c) != plan.Host {
		return "", stop("The connector's address has changed since the card was shown.")
	}
	form := a.AssistantForm
	form.Models = slices.Clone(form.Models) // saving tidies them in place
	form.Attachments = append(form.Attachments, workspaces.Attachment{ConnectorID: c.ID, Roles: plan.Roles})
	if _, err := d.workspaces.SaveAssistant(ctx, req.Learner, a.ID, form); err != nil {
		return "", err
	}
	return fmt.Sprintf("%q has the tools of %q from its next message or call.", a.Name, c.Name), nil
}
