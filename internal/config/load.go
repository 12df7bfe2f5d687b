package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"spoolgate/internal/human"
)

const variablePrefix = "GATEWAY_"

// Flag is the name of the setting's flag.
func (s Setting) Flag() string { return strings.NewReplacer(".", "-", "_", "-").Replace(s.Key) }

// Variable is the name of the setting's environment variable.
func (s Setting) Variable() string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(s.Key, ".", "_"))
}

// Source reads the settings, as often as asked.
type Source struct {
	flags     *pflag.FlagSet
	variables map[string]string
	file      string
}

// NewSource adds --config and a flag for each setting to flags. It takes the
// environment as os.Environ gives it.
func NewSource(flags *pflag.FlagSet, environment []string) *Source {
	s := &Source{flags: flags, variables: map[string]string{}}
	for _, variable := range environment {
		// An env file saved on Windows leaves a carriage return on each value.
		name, value, _ := strings.Cut(variable, "=")
		if value = strings.TrimSpace(value); value != "" && strings.HasPrefix(name, variablePrefix) {
			s.variables[name] = value
		}
	}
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

// ShowOnly keeps the flags of all other settings out of the help.
func (s *Source) ShowOnly(keys ...string) {
	for _, setting := range new(Config).Settings() {
		s.flags.Lookup(setting.Flag()).Hidden = !slices.Contains(keys, setting.Key)
	}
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
	if path := cmp.Or(s.file, s.variables["GATEWAY_CONFIG"]); path != "" {
		if err := c.readFile(path, settings); err != nil {
			return nil, fmt.Errorf("config %s: %w", path, err)
		}
	}
	for _, setting := range settings {
		source, text := setting.Variable(), s.variables[setting.Variable()]
		if flag := s.flags.Lookup(setting.Flag()); flag.Changed {
			source, text = "--"+flag.Name, flag.Value.String()
		} else if text == "" {
			if err := s.checkSpelling(source, settings); err != nil {
				return nil, err
			}
			continue
		}
		if err := setting.value.Set(text); err != nil {
			return nil, fmt.Errorf("%s %w", source, err)
		}
	}
	return c, c.check()
}

// checkSpelling refuses a near miss for a variable that is not set. Others with
// the prefix are let be: they may be the client's, or another program's.
func (s *Source) checkSpelling(unset string, settings []Setting) error {
	for name := range s.variables {
		if human.IsSlip(name, unset) && !slices.ContainsFunc(settings, func(other Setting) bool { return other.Variable() == name }) {
			return fmt.Errorf("%s is not a setting; did you mean %s?", name, unset)
		}
	}
	return nil
}
