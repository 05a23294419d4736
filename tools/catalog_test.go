package tools

import (
	"strings"
	"testing"
)

func TestAWiderCatalogTakesOverItsBasesTools(t *testing.T) {
	source := &slowSource{}
	base := NewCatalog(&Connector{Name: "mail", Source: source})
	wider := base.With(ada, Connector{Name: "mail", Source: &slowSource{}, Ungated: true})
	set := wider.Toolset(t.Context(), ada)
	if set.byName["mail__send"] != base.Toolset(t.Context(), ada).byName["mail__send"] || set.byName["mail___send"] == nil || !strings.Contains(set.Context, "approval") {
		t.Errorf("it offers %v, with the context %q", set.Offered, set.Context)
	}
	source.listed = []Definition{{Name: "fetch"}}
	if set = wider.Toolset(t.Context(), ada); set.byName["mail__send"] != nil || set.byName["mail__fetch"] == nil {
		t.Errorf("after its base changed it offers %v", set.Offered)
	}
}
