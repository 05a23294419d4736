package config

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Bytes is a size.
type Bytes int64

// The units in which sizes are printed.
const (
	KiB Bytes = 1 << 10
	MiB Bytes = 1 << 20
	GiB Bytes = 1 << 30
)

// String writes the size as a file would, such as "64 KiB".
func (b Bytes) String() string {
	for _, unit := range []string{"GiB", "MiB", "KiB"} {
		if size := units[strings.ToLower(unit)]; b >= size && b%size == 0 {
			return fmt.Sprintf("%d %s", b/size, unit)
		}
	}
	return fmt.Sprintf("%d bytes", b)
}

var (
	units       = map[string]Bytes{"": 1, "b": 1, "bytes": 1, "kib": KiB, "mib": MiB, "gib": GiB, "kb": 1e3, "mb": 1e6, "gb": 1e9}
	sizePattern = regexp.MustCompile(`^(\d{1,9})([a-z]*)$`)
)

// parse reads text into target, a pointer to any kind of setting but a string.
func parse(text string, target any) error {
	plain := strings.ToLower(strings.Join(strings.Fields(text), ""))
	var ok bool
	var want string
	switch target := target.(type) {
	case *bool:
		want = "true or false"
		*target, ok = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[plain]
	case *int:
		want = "a whole number"
		n, err := strconv.Atoi(text)
		*target, ok = n, err == nil
	case *time.Duration:
		want = "a duration with its unit, such as 45s, 5m or 2h"
		d, err := time.ParseDuration(strings.Replace(plain, "min", "m", 1))
		*target, ok = d, err == nil
	case *Days:
		want = "a period such as 90d or 2y, or forever"
		*target, ok = parseDays(plain)
	case *Bytes:
		want = "a whole size, such as 64 KiB or 8 MiB"
		if match := sizePattern.FindStringSubmatch(plain); match != nil {
			n, _ := strconv.Atoi(match[1])
			*target, ok = Bytes(n)*units[match[2]], units[match[2]] != 0
		}
	case *netip.Addr:
		want = "an IP address"
		addr, err := netip.ParseAddr(text)
		*target, ok = addr.Unmap(), err == nil
	case *netip.Prefix:
		want = "an IP address or a range, such as 10.0.0.0/8"
		prefix, err := netip.ParsePrefix(text)
		if addr, bad := netip.ParseAddr(text); bad == nil {
			prefix, err = addr.Unmap().Prefix(addr.Unmap().BitLen())
		}
		*target, ok = prefix.Masked(), err == nil
	}
	if !ok {
		return fmt.Errorf("%s is not %s", quote(text), want)
	}
	return nil
}

// quote prints a key or a plain value in an error. It stops where a slip of the
// keyboard could have joined a secret on, as in {api_key:sk-123}.
func quote(text string) string {
	if i := strings.IndexAny(text, ":=\n"); i >= 0 && i < len(text)-1 {
		text = text[:i+1] + "…"
	}
	if name, _, joined := strings.Cut(text, "_key "); joined {
		text = name + "_key …"
	}
	return strconv.Quote(text)
}

// choices ends an error about an unknown word with the near miss, or else with
// all the words that would do.
func choices(word string, known []string) string {
	if strings.ContainsAny(word, ":=") {
		return `write "key: value", with a colon and a space`
	}
	if len(known) == 0 {
		return "none is declared"
	}
	best, least := "", min(3, len(word)/3+1)+1
	for _, candidate := range known {
		if d := distance(strings.ToLower(word), strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(known, ", ")
}

// distance counts the edits that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
