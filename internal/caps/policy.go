package caps

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"time"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// The caps where the operator has set none. A script stands for many people, so
// only its workspace's bound it.
var (
	defaultLearner   = config.Cap{Calls: 5, DailyMinutes: 480, DailyTokens: 10_000_000}
	defaultSite      = config.Cap{Calls: 500, DailyMinutes: 30_000, DailyTokens: 300_000_000}
	defaultWorkspace = config.Cap{DailyMinutes: 100_000, DailyTokens: 1_000_000_000}
)

// policy is what the operator and the admins have set for one workspace.
type policy struct {
	*config.Config
	workspace string
	chosen    map[string]config.Caps // by admins: for each site, and under "" for the workspace
}

func (s *Service) policy(ctx context.Context, q store.Querier, workspace string) (policy, error) {
	p := policy{Config: &s.config, workspace: workspace, chosen: map[string]config.Caps{}}
	rows, err := store.All(ctx, q, func(r *[2]string) []any { return []any{&r[0], &r[1]} },
		`SELECT site, settings FROM caps WHERE workspace = $1`, workspace)
	for _, row := range rows {
		var caps config.Caps
		err = errors.Join(err, json.Unmarshal([]byte(row[1]), &caps))
		p.chosen[row[0]] = caps
	}
	return p, err
}

// allowed is what the operator allows on a site or, if that is empty, in the
// workspace. The nearest setting in the file wins.
func (p policy) allowed(site string, script bool) config.Caps {
	var own config.Caps
	for _, workspace := range p.Workspaces {
		if workspace.Name != p.workspace {
			continue
		}
		own = workspace.Caps
		for _, declared := range workspace.Sites {
			if declared.Name == site {
				own.Learner, own.Site = declared.Caps.Learner.Or(own.Learner), declared.Caps.Site.Or(own.Site)
			}
		}
	}
	if own.Learner = own.Learner.Or(p.Caps.Learner); !script {
		own.Learner = own.Learner.Or(defaultLearner)
	}
	seconds := func(d time.Duration) int { return int(math.Ceil(d.Seconds())) }
	server := config.Cap{CallSeconds: seconds(p.Limits.CallLength), IdleSeconds: seconds(p.Limits.CallSilence)}
	return config.Caps{
		Learner:   own.Learner.Within(server),
		Site:      own.Site.Or(p.Caps.Site).Or(defaultSite).Within(server),
		Workspace: own.Workspace.Or(p.Caps.Workspace).Or(defaultWorkspace).Or(config.Cap{Calls: p.Limits.Calls}).Within(server),
	}
}

// effective is allowed, lowered to what the admins chose.
func (p policy) effective(site string, script bool) config.Caps {
	allowed, near, far := p.allowed(site, script), p.chosen[site], p.chosen[""]
	return config.Caps{
		Learner:   near.Learner.Or(far.Learner).Within(allowed.Learner),
		Site:      near.Site.Or(far.Site).Within(allowed.Site),
		Workspace: far.Workspace.Within(allowed.Workspace),
	}
}

// scopes lists everything that a learner's use counts towards, narrowest first.
func (p policy) scopes(l auth.Learner) []scope {
	caps := p.effective(l.Site, l.Script)
	all := []scope{{holder: learnerOf(l), kind: ofLearner, Cap: caps.Learner}}
	if visitor := l.Terms.Anonymous(); visitor != nil {
		all[0].kind, all[0].Cap = ofVisitor, config.Cap{Calls: 1, CallSeconds: visitor.CallSeconds}.Within(caps.Learner)
		// Anyone can be a visitor, so half of each day is kept for those who sign in.
		half := func(whole config.Cap, calls int) config.Cap {
			return config.Cap{Calls: calls, DailyMinutes: (whole.DailyMinutes + 1) / 2, DailyTokens: (whole.DailyTokens + 1) / 2}
		}
		all = append(all, scope{holder: visitorsOf(l.Workspace, l.Site), kind: ofVisitors, Cap: half(caps.Site.Within(caps.Workspace), visitor.Calls)},
			scope{holder: holder{workspace: l.Workspace, pool: "visitors"}, kind: ofVisitors, Cap: half(caps.Workspace, 0)})
	}
	if l.Site != "" {
		all = append(all, scope{holder: siteOf(l.Workspace, l.Site), kind: ofSite, Cap: caps.Site})
	}
	return append(all, scope{holder: holder{workspace: l.Workspace}, kind: ofWorkspace, Cap: caps.Workspace})
}

// Set stores an admin's caps for one site or, if that is empty, for the workspace.
// Live conversations take them up when their node next settles.
func (s *Service) Set(ctx context.Context, admin auth.Learner, site string, chosen config.Caps) error {
	allowed := policy{Config: &s.config, workspace: admin.Workspace}.allowed(site, false)
	err := errors.Join(within("learner", chosen.Learner, allowed.Learner), within("site", chosen.Site, allowed.Site),
		within("workspace", chosen.Workspace, allowed.Workspace))
	if err != nil {
		return err
	}
	settings, err := json.Marshal(chosen)
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		target := admin.Workspace
		if site != "" {
			target, err = store.First(store.Texts(ctx, tx,
				`SELECT id FROM sites WHERE workspace = $1 AND id = $2`, admin.Workspace, site))
			if err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO caps (workspace, site, settings) VALUES ($1, $2, $3)
			ON CONFLICT (workspace, site) DO UPDATE SET settings = excluded.settings`, admin.Workspace, site, string(settings))
		if err != nil {
			return err
		}
		return audit.Record(ctx, tx, admin, "caps.update", target, map[string]any{"caps": chosen})
	})
}

// ForgetSite drops the caps of a site that is deleted. Its counters end by themselves.
func ForgetSite(ctx context.Context, tx *store.Tx, workspace, site string) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM caps WHERE workspace = $1 AND site = $2`, workspace, site)
	return err
}

func within(path string, chosen, allowed config.Cap) error {
	var problems []error
	for field, value := range reflect.ValueOf(chosen).Fields() {
		if most := reflect.ValueOf(allowed).FieldByIndex(field.Index).Int(); value.Int() > most {
			name := field.Tag.Get("yaml")
			problems = append(problems, fault.Field(path+"."+name, "the operator allows at most %s", number(most)))
		}
	}
	return errors.Join(problems...)
}
