package backup

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/store"
)

// A backup is JSON Lines in gzip, whose checksum covers all of it: a header, and
// then for each table a heading, an array for each row, and null.
const layout = 1

type header struct {
	Layout  int       `json:"sayso_backup"`
	Format  int64     `json:"format"` // the database's
	TakenAt time.Time `json:"taken_at"`
}

type heading struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
}

func encode(ctx context.Context, w io.Writer, from *store.Snapshot, done *Summary) error {
	buffered := bufio.NewWriterSize(w, 1<<16)
	zipped, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // the level is valid
	lines := json.NewEncoder(zipped)
	lines.SetEscapeHTML(false)
	if err := lines.Encode(header{layout, from.Format, done.TakenAt}); err != nil {
		return err
	}
	for _, table := range from.Tables {
		if err := lines.Encode(heading{table.Name, table.Names()}); err != nil {
			return err
		}
		for row, err := range from.Rows(ctx, table) {
			if err == nil {
				err = lines.Encode(row)
			}
			if done.Rows++; err != nil {
				return err
			}
		}
		if err := lines.Encode(nil); err != nil {
			return err
		}
	}
	return errors.Join(zipped.Close(), buffered.Flush())
}

var errForeign = errors.New("it is not a backup made by `sayso backup`, or it has been unpacked or converted since")

func damaged(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("the backup is cut short")
	}
	return fmt.Errorf("the backup is damaged: %w", cause)
}

// decoder reads a backup's tables in their order.
type decoder struct {
	header
	lines *json.Decoder
}

func newDecoder(r io.Reader) (*decoder, error) {
	unzipped, err := gzip.NewReader(r)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errForeign
	} else if err != nil {
		return nil, err
	}
	text := bufio.NewReader(unzipped)
	d := &decoder{lines: json.NewDecoder(text)}
	d.lines.UseNumber()
	switch first, err := text.ReadSlice('\n'); {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
		return nil, damaged(err)
	case json.Unmarshal(first, &d.header) != nil || d.Layout < 1 || d.Format < 1:
		return nil, errForeign
	case d.Layout > layout || d.Format > store.Format():
		return nil, fmt.Errorf("the backup has format %d, from a newer Sayso; this one reads up to format %d", d.Format, store.Format())
	}
	return d, nil
}

func (d *decoder) Rows(_ context.Context, t store.Table) store.Rows {
	return func(yield func([]any, error) bool) {
		var h heading
		err := d.lines.Decode(&h)
		if err == nil && (h.Table != t.Name || !slices.Equal(h.Columns, t.Names())) {
			err = fmt.Errorf("table %s is not as format %d has it", t.Name, d.Format)
		}
		for row := make([]any, 0, len(t.Columns)); err == nil; {
			clear(row)
			if err = d.lines.Decode(&row); err != nil {
				break
			} else if row == nil {
				return
			}
			if err = typed(t, row); err == nil && !yield(row, nil) {
				return
			}
		}
		yield(nil, damaged(err))
	}
}

// typed gives each value its column's type.
func typed(t store.Table, row []any) (err error) {
	if len(row) != len(t.Columns) {
		return fmt.Errorf("a row of %s has %d values", t.Name, len(row))
	}
	for i := 0; err == nil && i < len(row); i++ {
		switch value := row[i].(type) {
		case json.Number:
			if t.Columns[i].Fractional() {
				row[i], err = value.Float64()
			} else {
				row[i], err = value.Int64()
			}
		case []any, map[string]any:
			err = fmt.Errorf("a row of %s holds a list or an object", t.Name)
		}
	}
	return err
}

// end reads on to gzip's checksum.
func (d *decoder) end() error {
	switch _, err := d.lines.Token(); {
	case err == nil:
		return damaged(errors.New("more follows its last table"))
	case !errors.Is(err, io.EOF):
		return damaged(err)
	}
	return nil
}
