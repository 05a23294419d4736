package outbound

import (
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/credentials"
)

// Service opens connectors.
type Service struct {
	// Connectors must be set before the first request.
	Connectors Connectors
	options    Options
}

// New returns a service.
func New(options Options) *Service { return &Service{options: options} }

// Source is a tools.Source.
type Source struct{ *connector.Connector }

// Open starts to connect in the background.
func (s *Service) Open(t Target) (*Source, error) {
	o := s.options
	config := connector.Config{Name: t.Name, URL: t.URL, Transport: t.Transport, Headers: t.Headers, Guard: o.Guard, Dial: o.Dial,
		MaxResultBytes: o.MaxResultBytes, MaxTools: o.MaxTools, Log: o.Log}
	if dial, own := o.ConnectorDial[t.URL]; own {
		config.Guard, config.Dial = nil, dial
	}
	c, err := connector.New(config)
	return &Source{c}, err
}

// CauseOf names why a connector failed.
func CauseOf(err error) string { return connector.CauseOf(err) }

// References returns the names of the credentials that headers use.
func References(headers map[string]string) []string { return credentials.References(headers) }
