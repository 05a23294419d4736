package backup

import (
	"bytes"
	"compress/gzip"
	"testing"

	"github.com/sayso-voice/sayso/internal/store"
)

func FuzzDecoder(f *testing.F) {
	table := store.Table{Name: "t", Columns: []store.Column{{Name: "a", Type: "TEXT"}, {Name: "b", Type: "BIGINT"}, {Name: "c", Type: "REAL"}}}
	f.Add([]byte(`{"sayso_backup":1,"format":1}` + "\n" + `{"table":"t","columns":["a","b","c"]} ["x",1,1.5] [null,true,2] null`))
	zipper, _ := gzip.NewWriterLevel(nil, gzip.NoCompression)
	f.Fuzz(func(t *testing.T, text []byte) {
		var file bytes.Buffer
		zipper.Reset(&file)
		_, _ = zipper.Write(text) // to memory
		_ = zipper.Close()
		read := func(file []byte) error {
			d, err := newDecoder(bytes.NewReader(file))
			if err != nil {
				return err
			}
			for row, err := range d.Rows(t.Context(), table) {
				if err != nil {
					return err
				} else if len(row) != len(table.Columns) {
					t.Fatalf("a row is %v", row)
				}
			}
			return d.end()
		}
		if whole := file.Bytes(); read(whole) == nil && read(whole[:len(whole)-1]) == nil {
			t.Error("a backup without its last byte passes for whole")
		}
	})
}
