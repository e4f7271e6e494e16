package flags

import "github.com/spf13/pflag"

// AWS is what only the aws provider reads.
type AWS struct {
	StaticInstanceList bool
}

func (a *AWS) define(set *pflag.FlagSet) {
	set.BoolVar(&a.StaticInstanceList, "aws-use-static-instance-list", false, "Never ask EC2 about an instance type that the built-in list lacks.")
}
