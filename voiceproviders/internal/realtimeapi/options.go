package realtimeapi

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Options reads an assistant's settings for a provider, and gathers what is
// wrong with them. An option that is not set reads as the zero value.
type Options struct {
	values   map[string]string
	known    []string
	problems []error
}

// ReadOptions starts on values.
func ReadOptions(values map[string]string) *Options { return &Options{values: values} }

// Text reads an option that is one of choices, or anything if none is given.
func (o *Options) Text(key string, choices ...string) string {
	o.known = append(o.known, key)
	value := o.values[key]
	if value != "" && len(choices) > 0 && !slices.Contains(choices, value) {
		o.Refuse(key, "must be one of "+strings.Join(choices, ", "))
	}
	return value
}

// number copies a numeric option, if it is set, to object[field].
func (o *Options) number(object Object, field, key string, least, most float64, whole bool) {
	text := o.Text(key)
	if text == "" {
		return
	}
	n, err := strconv.ParseFloat(text, 64)
	if inRange := n >= least && n <= most; err != nil || !inRange {
		o.Refuse(key, fmt.Sprintf("must be a number from %v to %v", least, most))
	} else if whole && n != float64(int(n)) {
		o.Refuse(key, "must be a whole number")
	}
	object[field] = n
}

// ServerVAD reads the settings of turn detection by loudness. Vendors differ in
// the range of its threshold.
func (o *Options) ServerVAD(least, most float64) Object {
	detection := Object{"type": "server_vad"}
	o.number(detection, "threshold", "vad_threshold", least, most, false)
	o.number(detection, "silence_duration_ms", "silence_ms", 0, 10_000, true)
	return detection
}

// Refuse records why an option cannot be used.
func (o *Options) Refuse(key, reason string) {
	o.problems = append(o.problems, fmt.Errorf("option %q %s", key, reason))
}

// Err reports the bad values, and the keys that nothing has read.
func (o *Options) Err(label string) error {
	for _, key := range slices.Sorted(maps.Keys(o.values)) {
		if !slices.Contains(o.known, key) {
			o.Refuse(key, "is unknown; the options are "+strings.Join(o.known, ", "))
		}
	}
	if err := errors.Join(o.problems...); err != nil {
		return fmt.Errorf("%s: %w", label, err)
	}
	return nil
}

// BaseLanguage returns the first part of a BCP 47 tag: "es" for "es-MX".
func BaseLanguage(tag string) string {
	base, _, _ := strings.Cut(tag, "-")
	return strings.ToLower(base)
}
