package accounts

import (
	"net/mail"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
)

const (
	shortestPassword = 10
	longestPassword  = 256
	longestName      = 100
	longestEmail     = 254
)

// foldEmail lowers only ASCII, as other letters can lower to ASCII ones and so pass for them.
func foldEmail(email string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, pasted.Trim(email))
}

// The checks below tidy their value in place.

func checkEmail(email *string) error {
	*email = foldEmail(*email)
	if parsed, err := mail.ParseAddress(*email); err != nil || parsed.Address != *email || len(*email) > longestEmail || strings.ContainsFunc(*email, pasted.Invisible) {
		return fault.Field("email", "expected one email address, such as name@school.example")
	}
	return nil
}

func checkName(field string, name *string) error {
	if *name = pasted.Trim(*name); utf8.RuneCountInString(*name) > longestName || strings.ContainsFunc(*name, unicode.IsControl) {
		return fault.Field(field, "expected one line of at most %d characters", longestName)
	}
	return nil
}

func checkPassword(field, password, email string) error {
	switch length := utf8.RuneCountInString(pasted.Trim(password)); {
	case length < shortestPassword || length > longestPassword:
		return fault.Field(field, "a password has %d to %d characters", shortestPassword, longestPassword)
	case foldEmail(password) == email:
		return fault.Field(field, "the password must not be the email address")
	}
	return nil
}

// checkGrant says whether actor may give role to someone.
func checkGrant(actor auth.Learner, role auth.Role) error {
	if !slices.Contains([]auth.Role{auth.RoleOwner, auth.RoleAdmin, auth.RoleLearner}, role) {
		return fault.Field("role", "the role is owner, admin or learner")
	}
	return checkReach(actor, role)
}

// checkReach says whether actor may change a member, invitation or key of the given role.
func checkReach(actor auth.Learner, role auth.Role) error {
	if role == auth.RoleOwner && actor.Role != auth.RoleOwner {
		return fault.New(fault.Forbidden, "only an owner may give, change or take away the owner's role")
	}
	return nil
}
