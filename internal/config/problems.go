package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// problem is one mistake, at a path such as workspaces[0].connectors[1].url.
type problem struct{ source, path, message string }

type problems []problem

func (p *problems) add(path, format string, args ...any) {
	*p = append(*p, problem{path: path, message: fmt.Sprintf(format, args...)})
}

// err lists the problems, one a line. A setting that was never made is blamed
// on the nearest one around it that has a source.
func (p problems) err(sources map[string]string) error {
	var errs []error
	for _, one := range p {
		for path := one.path; one.source == ""; path = path[:max(0, strings.LastIndexAny(path, ".["))] {
			if one.source = sources[path]; path == "" {
				break
			}
		}
		parts := slices.DeleteFunc([]string{one.source, one.path, one.message}, func(part string) bool { return part == "" })
		errs = append(errs, errors.New(strings.Join(parts, ": ")))
	}
	return errors.Join(errs...)
}
