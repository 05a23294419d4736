package caps

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// kind is whose cap it is, in the words of a refusal.
type kind string

const (
	ofLearner   kind = "your"
	ofVisitor   kind = "an anonymous visitor's"
	ofVisitors  kind = "the anonymous visitors'"
	ofSite      kind = "the site's"
	ofWorkspace kind = "the workspace's"
)

// amount is what counts towards the daily caps.
type amount struct{ callMS, tokens int64 }

func (a amount) plus(b amount) amount  { return amount{a.callMS + b.callMS, a.tokens + b.tokens} }
func (a amount) minus(b amount) amount { return amount{a.callMS - b.callMS, a.tokens - b.tokens} }

// scope is one holder's caps, and what it has used today.
type scope struct {
	holder
	config.Cap
	kind kind
	used amount
}

func (s scope) callMSLeft(more amount) int64 {
	return int64(s.DailyMinutes)*time.Minute.Milliseconds() - s.used.callMS - more.callMS
}

// standing is how near a learner was to each cap, when it was read.
type standing struct {
	scopes []scope
	resets time.Time
}

// over finds a daily cap that has been reached, given what was used since. Minutes bind only calls.
func (st standing) over(now time.Time, since amount, inCall bool) *Reached {
	if !now.Before(st.resets) {
		return nil
	}
	for _, s := range st.scopes {
		if s.DailyTokens > 0 && s.used.tokens+since.tokens >= int64(s.DailyTokens) {
			return st.daily(now, s.kind, "daily_tokens", count(s.DailyTokens, "token"))
		}
	}
	for _, s := range st.scopes {
		if inCall && s.DailyMinutes > 0 && s.callMSLeft(since) <= 0 {
			return st.daily(now, s.kind, "daily_minutes", count(s.DailyMinutes, "call minute"))
		}
	}
	return nil
}

func (st standing) daily(now time.Time, whose kind, name, size string) *Reached {
	wait := st.resets.Sub(now)
	minutes := int((wait + time.Minute - 1) / time.Minute)
	return &Reached{Daily: true, refusal: &fault.Error{Kind: fault.Limit, Cap: name, RetryAfter: wait,
		Message: fmt.Sprintf("%s cap of %s a day is reached; it resets at 00:00 UTC, in %d h %d min", whose, size, minutes/60, minutes%60)}}
}

// Reached is the refusal of a cap.
type Reached struct { //nolint:errname // it is also a state of a meter
	// Daily tells a day's minutes or tokens from the length of one call.
	Daily   bool
	refusal *fault.Error
}

func (r *Reached) Error() string { return r.refusal.Message }
func (r *Reached) Unwrap() error { return r.refusal }

// Sentence words it for a transcript.
func (r *Reached) Sentence() string {
	text := r.Error()
	return string(unicode.ToUpper(rune(text[0]))) + text[1:] + "."
}

func number(n int64) string { return message.NewPrinter(language.English).Sprintf("%d", n) }

func count(n int, thing string) string {
	if thing += "s"; n == 1 {
		thing = strings.TrimSuffix(thing, "s")
	}
	return number(int64(n)) + " " + thing
}

// reader reads standings, and asks once for what learners share.
type reader struct {
	*Service
	now      time.Time
	policies map[string]policy
	used     map[holder]amount
}

func (s *Service) reader() *reader {
	return &reader{Service: s, now: time.Now(), policies: map[string]policy{}, used: map[holder]amount{}}
}

func (r *reader) standing(ctx context.Context, learner auth.Learner) (st standing, err error) {
	p, known := r.policies[learner.Workspace]
	if !known {
		if p, err = r.policy(ctx, r.db, learner.Workspace); err != nil {
			return st, err
		}
		r.policies[learner.Workspace] = p
	}
	st = standing{scopes: p.scopes(learner), resets: midnight(r.now)}
	for i, s := range st.scopes {
		if st.scopes[i].used, err = r.today(ctx, s.holder); err != nil {
			return st, err
		}
	}
	return st, nil
}

func (r *reader) today(ctx context.Context, h holder) (amount, error) {
	if used, known := r.used[h]; known {
		return used, nil
	}
	used, err := store.First(store.All(ctx, r.db, func(a *amount) []any { return []any{&a.callMS, &a.tokens} },
		`SELECT `+sumOfCallMS+`, `+sumOfTokens+` FROM cap_counters WHERE workspace = $1 AND pool = $2 AND learner = $3 AND ends_at > $4`,
		h.workspace, h.pool, h.learner, r.now.UnixMicro()))
	r.used[h] = used
	return used, err
}
