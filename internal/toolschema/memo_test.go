package toolschema

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestMemoizeKeepsWhatIsInUseAndForgetsTheRest(t *testing.T) {
	rewrites := map[byte]int{}
	first := Memoize(func(byte) int { return 1 }, func(schema json.RawMessage) (byte, error) {
		rewrites[schema[0]]++
		return schema[0], nil
	})
	ask := func(name byte, size int) {
		if got, _ := first(bytes.Repeat([]byte{name}, size)); got != name {
			t.Errorf("the answer for %c is %c", name, got)
		}
	}
	ask('x', 1)
	for name := range byte(6) {
		ask('a', 1)
		ask('0'+name, generationBytes/2)
	}
	if ask('x', 1); rewrites['a'] != 1 || rewrites['x'] != 2 {
		t.Errorf("the schema in use was rewritten %d times and the unused one %d, want 1 and 2", rewrites['a'], rewrites['x'])
	}
}
