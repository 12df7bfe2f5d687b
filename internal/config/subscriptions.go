package config

import (
	"time"

	"spoolgate/internal/subscription"
)

// Subscription is an entry of the subscriptions section.
type Subscription struct {
	Name         string     `yaml:"name"`
	Queue        string     `yaml:"queue"`
	URL          string     `yaml:"url"`
	SecretFile   string     `yaml:"secret_file"`
	CAFile       string     `yaml:"ca_file"`
	Concurrency  int        `yaml:"concurrency"`
	Prefetch     int        `yaml:"prefetch"`
	Timeout      Duration   `yaml:"timeout"`
	Retry        []Duration `yaml:"retry"`
	OrderBy      string     `yaml:"order_by"`
	DedupeWindow *Duration  `yaml:"dedupe_window"`
	DedupeHeader string     `yaml:"dedupe_header"`
}

// Settings returns all but what is in the entry's files.
func (s *Subscription) Settings() subscription.Settings {
	settings := subscription.Settings{
		Name: s.Name, Queue: s.Queue, URL: s.URL, Concurrency: s.Concurrency, Prefetch: s.Prefetch,
		Timeout: time.Duration(s.Timeout), OrderBy: s.OrderBy,
		DedupeWindow: (*time.Duration)(s.DedupeWindow), DedupeHeader: s.DedupeHeader,
	}
	if s.Retry != nil {
		settings.Retry = []time.Duration{}
	}
	for _, pause := range s.Retry {
		settings.Retry = append(settings.Retry, time.Duration(pause))
	}
	return settings
}
