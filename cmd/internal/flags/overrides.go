package flags

import (
	"github.com/spf13/pflag"

	"github.com/shardscaler/shardscaler/loop/config"
)

// Overrides adds a replica's flags to a command's, but for names that it has
// already. The result applies those that were given to options that are known only later.
func Overrides(command *pflag.FlagSet) func(config.Options) (config.Options, error) {
	var given []string
	replica := (&Settings{Options: config.Defaults()}).define()
	replica.VisitAll(func(f *pflag.Flag) {
		if command.Lookup(f.Name) == nil {
			command.AddFlag(&pflag.Flag{Name: f.Name, Value: noted{f, &given}, NoOptDefVal: f.NoOptDefVal, Hidden: true})
		}
	})
	return func(base config.Options) (config.Options, error) {
		s, err := parseOver(base, given)
		if err != nil {
			return base, err
		}
		return s.Options, nil
	}
}

// noted only writes down what it is set to.
type noted struct {
	flag *pflag.Flag
	args *[]string
}

func (n noted) Type() string { return n.flag.Value.Type() }
func (noted) String() string { return "" }

func (n noted) Set(value string) error {
	*n.args = append(*n.args, "--"+n.flag.Name+"="+value)
	return nil
}
