package privacy

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// withheld are the columns that no export has: secrets in any form, what a former
// admin may no longer see of the workspace, and the server's own bookkeeping.
var withheld = []string{"sealed", "digest", "secret", "password", "endpoint", "details", "tools", "fingerprint", "node", "scope"}

// AllowExport checks that admin may have a user's data, and logs that they asked for it.
func (s *Service) AllowExport(ctx context.Context, admin auth.Learner, user string) error {
	held, err := s.holding(ctx, admin.Workspace, user)
	if err != nil {
		return err
	}
	if held.Role == auth.RoleOwner && admin.Role != auth.RoleOwner {
		return fault.New(fault.Forbidden, "only an owner may export an owner's data")
	}
	return s.DB.WriteFor(ctx, admin.Key(), func(ctx context.Context, tx *store.Tx) error {
		return audit.Record(ctx, tx, admin, "learner.export", user, nil)
	})
}

// Export writes one JSON object, with a list for each table. It reads a page at a
// time, so a slow reader holds neither the data in memory nor a connection.
func (s *Service) Export(ctx context.Context, w io.Writer, workspace, user string) error {
	held, err := account(ctx, s.DB, workspace, user)
	if err != nil {
		return err
	}
	tables, err := holders(ctx)
	if err != nil {
		return err
	}
	ids, err := s.aliases(ctx, tables, workspace, user)
	if err != nil {
		return err
	}
	identities, err := store.All(ctx, s.DB, func(i *identity) []any { return []any{&i.Issuer, &i.Subject} },
		`SELECT issuer, subject FROM oidc_identities WHERE account = $2 AND account IN (SELECT account FROM members WHERE workspace = $1)`, workspace, user)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w) // a failure comes back from the next write
	fmt.Fprintf(out, `{"workspace":%s,"user":%s,"email":%s,"name":%s,"exported_at":%s,"identities":%s`,
		asJSON(workspace), asJSON(user), asJSON(held.Email), asJSON(held.Name), asJSON(store.Now()), asJSON(identities))
	for _, h := range tables {
		fmt.Fprintf(out, ",\n%q:[", h.Name)
		between := "\n"
		for _, id := range ids {
			err := s.each(ctx, h, workspace, id, func(row []any) error {
				_, err := out.Write(h.appendObject(append(out.AvailableBuffer(), between...), row))
				between = ",\n"
				return err
			})
			if err != nil {
				return err
			}
		}
		_ = out.WriteByte(']')
	}
	_, _ = out.WriteString("}\n")
	return out.Flush()
}

type identity struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
}

func asJSON(value any) []byte {
	encoded, _ := json.Marshal(value) // text, numbers and times always encode
	return encoded
}

func (h *holder) appendObject(text []byte, row []any) []byte {
	before := byte('{')
	for i, column := range h.Columns {
		if slices.Contains(withheld, column.Name) {
			continue
		}
		value := row[i]
		if micros, ok := value.(int64); ok && (column.Name == "at" || strings.HasSuffix(column.Name, "_at")) {
			if value = time.UnixMicro(micros).UTC(); micros == 0 {
				value = nil
			}
		}
		text, before = fmt.Appendf(append(text, before), `"%s":%s`, column.Name, asJSON(value)), ','
	}
	return append(text, '}')
}

// each visits a user's rows of one table.
func (s *Service) each(ctx context.Context, h *holder, workspace, user string, visit func(row []any) error) error {
	if h.parent == nil {
		return s.pages(ctx, h, h.theirs(), []any{workspace, user}, visit)
	}
	key := slices.Index(h.parent.Names(), h.link.Key)
	return s.each(ctx, h.parent, workspace, user, func(parent []any) error {
		return s.pages(ctx, h, h.link.Column+` = $1`, parent[key:key+1], visit)
	})
}

// pages visits the rows that meet a condition, in the order of their key.
func (s *Service) pages(ctx context.Context, h *holder, where string, args []any, visit func(row []any) error) error {
	const size = 100
	names := h.Names()
	order := slices.DeleteFunc(slices.Clone(h.Key), func(name string) bool { return name == h.link.Column && len(h.Key) > 1 })
	key, after, last := strings.Join(order, ", "), "", []any{}
	for {
		page, err := store.All(ctx, s.DB, h.Cells, fmt.Sprintf(`SELECT %s FROM %s WHERE %s%s ORDER BY %s LIMIT %d`,
			strings.Join(names, ", "), h.Name, where, after, key, size), slices.Concat(args, last)...)
		for i := 0; err == nil && i < len(page); i++ {
			err = visit(page[i])
		}
		if err != nil || len(page) < size {
			return err
		}
		after, last = fmt.Sprintf(` AND (%s) > (%s)`, key, store.Placeholders(len(args)+1, len(order))), nil
		for _, name := range order {
			last = append(last, page[size-1][slices.Index(names, name)])
		}
	}
}
