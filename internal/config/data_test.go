package config

import "testing"

func TestRetentionPeriods(t *testing.T) {
	const refused = -1
	for text, want := range map[string]Days{
		"": 0, "forever": 0, "For ever": 0, "90d": 90, " 90 Days\r\n": 90, "1 day": 1, "1y": 366, "4 years": 1461,
		"6m": refused, "90": refused, "0d": refused, "-1d": refused, "24h": refused, "1.5y": refused,
	} {
		cfg, err := Load("", func(name string) string { return map[string]string{"SAYSO_RETENTION_THREADS": text}[name] })
		if (err != nil) != (want == refused) || err == nil && cfg.Retention != (Retention{Threads: want, Timelines: 30}) {
			t.Errorf("%q gives %+v and %v, want %d", text, cfg.Retention, err, want)
		}
	}
}
