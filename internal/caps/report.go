package caps

import (
	"context"
	"encoding/json"
	"time"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
)

// DayUsage is what was used on one day.
type DayUsage struct {
	Day           string  `json:"day" format:"date" doc:"In UTC."`
	Name          string  `json:"name" doc:"The workspace, assistant or provider."`
	Minutes       float64 `json:"minutes" doc:"Of calls."`
	InputTokens   int64   `json:"input_tokens"`
	OutputTokens  int64   `json:"output_tokens"`
	Conversations int64   `json:"conversations" doc:"Calls and text replies. By provider, each counts for every provider that had a part in it."`
}

// UsageReport leaves out the days on which nothing was used.
type UsageReport struct {
	From       string     `json:"from" format:"date"`
	To         string     `json:"to" format:"date"`
	Workspace  []DayUsage `json:"workspace" nullable:"false"`
	Assistants []DayUsage `json:"assistants" nullable:"false"`
	Providers  []DayUsage `json:"providers" nullable:"false"`
}

// Usage reports on the days that end with last.
func (s *Service) Usage(ctx context.Context, workspace string, last time.Time, days int) (out UsageReport, err error) {
	first := last.UTC().AddDate(0, 0, 1-days)
	out.From, out.To = first.Format(time.DateOnly), last.UTC().Format(time.DateOnly)
	by := func(column, conversations string) (all []DayUsage) {
		type row struct {
			DayUsage
			day, callMS int64
		}
		var rows []row
		if err == nil {
			rows, err = store.All(ctx, s.db, func(r *row) []any {
				return []any{&r.day, &r.Name, &r.callMS, &r.InputTokens, &r.OutputTokens, &r.Conversations}
			}, `SELECT day, `+column+`, CAST(SUM(call_ms) AS BIGINT), CAST(SUM(input_tokens) AS BIGINT), CAST(SUM(output_tokens) AS BIGINT),
				CAST(SUM(`+conversations+`) AS BIGINT) FROM usage_days WHERE workspace = $1 AND day BETWEEN $2 AND $3 GROUP BY 1, 2 ORDER BY 1, 2`,
				workspace, dayNumber(first), dayNumber(last))
		}
		all = make([]DayUsage, len(rows))
		for i, r := range rows {
			r.Day, r.Minutes = time.Unix(0, 0).UTC().AddDate(0, 0, int(r.day)).Format(time.DateOnly), minutes(r.callMS)
			all[i] = r.DayUsage
		}
		return all
	}
	out.Workspace, out.Assistants, out.Providers = by("workspace", "begun"), by("assistant", "begun"), by("provider", "joined")
	return out, err
}

// minutes keeps two decimals.
func minutes(ms int64) float64 { return float64((ms+300)/600) / 100 }

// CapUse is what counts against a cap now.
type CapUse struct {
	Calls   int     `json:"calls" doc:"Under way."`
	Minutes float64 `json:"minutes" doc:"Today."`
	Tokens  int64   `json:"tokens" doc:"Today."`
}

// CapStatus is the caps of a workspace or of one site, and how near they are.
type CapStatus struct {
	Allowed   config.Caps `json:"allowed" doc:"The most that the operator allows."`
	Chosen    config.Caps `json:"chosen" doc:"What admins have set here."`
	Effective config.Caps `json:"effective"`
	Used      CapUse      `json:"used"`
}

// SiteCapStatus is CapStatus for a site or a course platform.
type SiteCapStatus struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	CapStatus
}

// CapsReport is all of a workspace's caps.
type CapsReport struct {
	CapStatus
	Busiest  CapUse          `json:"busiest_learner" doc:"The most that any one learner has of each."`
	Sites    []SiteCapStatus `json:"sites" nullable:"false"`
	ResetsAt time.Time       `json:"resets_at"`
}

// Caps reports on a workspace's caps.
func (s *Service) Caps(ctx context.Context, workspace string) (out CapsReport, err error) {
	r := s.reader()
	p, err := s.policy(ctx, s.db, workspace)
	if err != nil {
		return out, err
	}
	live, err := s.liveCalls(ctx, workspace, &out.Busiest)
	if err != nil {
		return out, err
	}
	status := func(site string, h holder) (CapStatus, error) {
		used, err := r.today(ctx, h)
		return CapStatus{Allowed: p.allowed(site, false), Chosen: p.chosen[site], Effective: p.effective(site, false),
			Used: CapUse{Calls: live[h], Minutes: minutes(used.callMS), Tokens: used.tokens}}, err
	}
	if out.CapStatus, err = status("", holder{workspace: workspace}); err != nil {
		return out, err
	}
	out.Sites, err = store.All(ctx, s.db, func(site *SiteCapStatus) []any { return []any{&site.ID, &site.Title} },
		`SELECT id, settings FROM sites WHERE workspace = $1 ORDER BY created_at, id`, workspace)
	if err != nil {
		return out, err
	}
	for i, site := range out.Sites {
		var settings struct{ Title string }
		if err := json.Unmarshal([]byte(site.Title), &settings); err != nil {
			return out, err
		}
		out.Sites[i].Title = settings.Title
		if out.Sites[i].CapStatus, err = status(site.ID, siteOf(workspace, site.ID)); err != nil {
			return out, err
		}
	}
	var callMS int64
	err = s.db.QueryRowContext(ctx, `SELECT COALESCE(MAX(CASE WHEN name = 'call_ms' THEN used END), 0), COALESCE(MAX(CASE WHEN name = 'tokens' THEN used END), 0)
		FROM cap_counters WHERE workspace = $1 AND pool = '' AND learner <> '' AND ends_at > $2`, workspace, r.now.UnixMicro()).Scan(&callMS, &out.Busiest.Tokens)
	out.Busiest.Minutes, out.ResetsAt = minutes(callMS), midnight(r.now)
	return out, err
}

// liveCalls counts those of the workspace and of each site, and finds the most that one learner has.
func (s *Service) liveCalls(ctx context.Context, workspace string, busiest *CapUse) (map[holder]int, error) {
	type row struct {
		site  string
		calls int
	}
	rows, err := store.All(ctx, s.db, func(r *row) []any { return []any{&r.site, &r.calls} },
		`SELECT site, COUNT(*) FROM call_slots WHERE workspace = $1 AND expires_at > $2 GROUP BY site, learner`, workspace, store.Now().UnixMicro())
	live := map[holder]int{}
	for _, r := range rows {
		live[holder{workspace: workspace}] += r.calls
		live[siteOf(workspace, r.site)] += r.calls
		busiest.Calls = max(busiest.Calls, r.calls)
	}
	return live, err
}
