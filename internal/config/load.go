package config

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// Flag is the name of the setting's flag.
func (s Setting) Flag() string { return strings.NewReplacer(".", "-", "_", "-").Replace(s.Key) }

// Variable is the name of the setting's environment variable.
func (s Setting) Variable() string {
	return "GATEWAY_" + strings.ToUpper(strings.ReplaceAll(s.Key, ".", "_"))
}

// Source reads the settings, as often as asked.
type Source struct {
	flags  *pflag.FlagSet
	getenv func(string) string
	file   string
}

// NewSource adds --config and a flag for each setting to flags.
func NewSource(flags *pflag.FlagSet, getenv func(string) string) *Source {
	s := &Source{flags: flags, getenv: getenv}
	flags.SortFlags = false
	flags.StringVar(&s.file, "config", "", "YAML `file` of settings")
	for _, setting := range new(Config).Settings() {
		flag := flags.VarPF(setting.value, setting.Flag(), "", setting.Usage)
		flag.DefValue = setting.Default
		if setting.value.Type() == "bool" {
			flag.NoOptDefVal, flag.DefValue = "true", ""
		}
	}
	return s
}

// Load applies the defaults, the file, the variables and the flags, each over
// the one before.
func (s *Source) Load() (*Config, error) {
	c := new(Config)
	settings := c.Settings()
	for _, setting := range settings {
		if err := setting.value.Set(setting.Default); err != nil {
			return nil, fmt.Errorf("default of %s %w", setting.Key, err)
		}
	}
	if path := cmp.Or(s.file, s.getenv("GATEWAY_CONFIG")); path != "" {
		if err := c.readFile(path, settings); err != nil {
			return nil, fmt.Errorf("config %s: %w", path, err)
		}
	}
	for _, setting := range settings {
		// An env file saved on Windows leaves a carriage return on each value.
		source, text := setting.Variable(), strings.TrimSpace(s.getenv(setting.Variable()))
		if flag := s.flags.Lookup(setting.Flag()); flag.Changed {
			source, text = "--"+flag.Name, flag.Value.String()
		} else if text == "" {
			continue
		}
		if err := setting.value.Set(text); err != nil {
			return nil, fmt.Errorf("%s %w", source, err)
		}
	}
	return c, c.check()
}
