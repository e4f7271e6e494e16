package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/shardscaler/shardscaler/loop/config"
)

func validate(args []string, stdin io.Reader, stdout io.Writer) error {
	if len(args) != 1 || args[0] == "--help" || args[0] == "-h" {
		return errors.New("usage: shardscaler validate FILE")
	}
	name, source := "standard input", stdin
	if args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		name, source = args[0], file
	}
	// One byte past the limit is enough for the parser to refuse.
	text, err := io.ReadAll(io.LimitReader(source, config.MaxFileSize+1))
	if err != nil {
		return err
	}
	live, err := config.ParseFile(text)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	_, err = fmt.Fprintf(stdout, "valid: named shards %d, group rules %d, headroom rules %d\n", len(live.Shards), len(live.Groups), len(live.Headroom))
	return err
}
