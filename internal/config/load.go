package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Load reads the defaults, then the file at path unless that is empty, then the
// environment. Its error lists each mistake with its line, and holds no secret.
func Load(path string, getenv func(string) string) (Config, error) {
	config := Default()
	d := decoder{
		file:    path,
		getenv:  func(name string) string { return strings.TrimSpace(getenv(name)) },
		sources: map[string]string{},
	}
	if path != "" {
		data, err := os.ReadFile(path)
		if err != nil {
			return Config{}, fmt.Errorf("cannot read the configuration: %w", err)
		}
		root, err := document(data)
		if err != nil {
			return Config{}, fmt.Errorf("%s: %w", path, err)
		}
		d.sources[""] = path
		d.decode(root, reflect.ValueOf(&config).Elem(), "", "")
	}
	d.environment(&config)
	d.problems = append(d.problems, d.openTelemetry(&config.Traces)...)
	if len(d.problems) == 0 {
		d.problems = config.check()
	}
	if err := d.problems.err(d.sources); err != nil {
		return Config{}, err
	}
	return config, nil
}

// document returns the one YAML document in data.
func document(data []byte) (*yaml.Node, error) {
	root, stream := textNode(""), yaml.NewDecoder(bytes.NewReader(data))
	for {
		var next yaml.Node
		err := stream.Decode(&next)
		if errors.Is(err, io.EOF) {
			return root, nil
		}
		if err == nil {
			err = next.Decode(new(any)) // finds repeated keys, and aliases that loop or explode
		}
		switch {
		case err != nil:
			return nil, syntaxError(err, data)
		case blank(next.Content[0]):
		case !blank(root):
			return nil, fmt.Errorf("line %d: a second YAML document begins; remove the --- line", next.Line)
		default:
			root = next.Content[0]
		}
	}
}

// quotedInput finds the pieces of the file that the YAML library repeats in its errors.
var quotedInput = regexp.MustCompile("(?s) `.*`| '[^']{2,}' referenced|map key: .*")

// slips are what editing and pasting leave behind, which the library's errors do not name.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`(?m)^ *\t`), "YAML is indented with spaces, not tabs"},
	{regexp.MustCompile(`(?m)(^ *|:)\x{a0}`), "this line has a no-break space; type a plain one"},
	{regexp.MustCompile("(?m)^```"), "remove the ``` lines around the YAML"},
}

func syntaxError(err error, data []byte) error {
	message := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:\n  ")
	message = quotedInput.ReplaceAllString(message, "")
	switch {
	case strings.Contains(message, "UTF-"), strings.Contains(message, "control characters"), strings.Contains(message, "Unicode"):
		return fmt.Errorf("the file is not plain text in UTF-8 (%s); save it as UTF-8", message)
	case strings.Contains(message, "already defined"):
		return errors.New(message)
	}
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(data); at != nil {
			return fmt.Errorf("line %d: %s", 1+bytes.Count(data[:at[0]], []byte("\n")), slip.advice)
		}
	}
	return fmt.Errorf("%s; check the indentation, and put quotes around text that holds any of : { } [ ] * #", message)
}
