package config

import (
	"cmp"

	"spoolgate/internal/access"
	"spoolgate/internal/message"
)

// Caller is an entry of the callers section.
type Caller struct {
	Name          string        `yaml:"name"`
	KeySHA256     Strings       `yaml:"key_sha256"`
	Admin         bool          `yaml:"admin"`
	Publish       []PublishRule `yaml:"publish"`
	Rate          float64       `yaml:"rate"`
	MaxSpoolBytes Size          `yaml:"max_spool_bytes"`
}

// PublishRule is a pair of topic patterns. Without an exchange it is for the
// default one, and without a routing key it allows any.
type PublishRule struct {
	Exchange   string  `yaml:"exchange"`
	RoutingKey *string `yaml:"routing_key"`
}

// Access returns the settings that decide who is let in.
func (c *Config) Access() access.Options {
	options := access.Options{AllowAnonymous: c.Auth.AllowAnonymous}
	for _, caller := range c.Callers {
		grant := access.Grant{
			Name: caller.Name, KeySHA256: caller.KeySHA256, Admin: caller.Admin,
			Rate: caller.Rate, MaxSpoolBytes: int64(caller.MaxSpoolBytes),
		}
		if caller.Publish != nil {
			grant.Publish = []access.Rule{}
		}
		for _, rule := range caller.Publish {
			grant.Publish = append(grant.Publish, access.Rule{
				Exchange: message.CanonicalExchange(rule.Exchange), RoutingKey: *cmp.Or(rule.RoutingKey, new("#")),
			})
		}
		options.Grants = append(options.Grants, grant)
	}
	return options
}
