package remote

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

// Text reads an option that may be anything.
func (o *Options) Text(key string) string {
	o.known = append(o.known, key)
	return o.values[key]
}

// Choice reads an option that is one of choices, in any case.
func (o *Options) Choice(key string, choices ...string) string {
	value := strings.ToLower(o.Text(key))
	if value != "" && !slices.Contains(choices, value) {
		o.Refuse(key, "must be one of "+strings.Join(choices, ", "))
	}
	return value
}

// Number reads an option from least to most.
func (o *Options) Number(key string, least, most float64) *float64 {
	return o.number(key, "a number", least, most, func(float64) bool { return true })
}

// Whole reads an option from least to most, with no fraction.
func (o *Options) Whole(key string, least, most int) *int {
	if n := o.number(key, "a whole number", float64(least), float64(most), func(n float64) bool { return n == float64(int(n)) }); n != nil {
		return new(int(*n))
	}
	return nil
}

func (o *Options) number(key, kind string, least, most float64, fits func(float64) bool) *float64 {
	text := o.Text(key)
	if text == "" {
		return nil
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= least && n <= most && fits(n) {
		return &n
	}
	o.Refuse(key, fmt.Sprintf("must be %s from %.10g to %.10g", kind, least, most))
	return nil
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
