package commands

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
)

// input is the files that stand in for a cluster.
type input struct {
	files     []string
	stdinRead bool
}

func newInput(command *cobra.Command) *input {
	in := &input{}
	command.PersistentFlags().StringArrayVarP(&in.files, "filename", "f", nil, "Read this `FILE` instead of a cluster; - is standard input. May be repeated")
	return in
}

// take reads the files, or without any the cluster. It also returns the namespace for objects that name none.
func (in *input) take(command *cobra.Command, t *target, scope snapshot.Scope) (*snapshot.Snapshot, string, error) {
	if len(in.files) == 0 {
		return t.take(command.Context(), scope)
	}
	s := &snapshot.Snapshot{}
	namespace := cmp.Or(t.overrides.Context.Namespace, metav1.NamespaceDefault)
	return s, namespace, in.read(command, s, in.files, snapshot.File{Namespace: namespace})
}

func (in *input) read(command *cobra.Command, into *snapshot.Snapshot, paths []string, like snapshot.File) error {
	for _, path := range paths {
		err := in.open(command, path, func(name string, text io.Reader) error {
			like.Name, like.Text = name, text
			return into.Read(like)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (in *input) open(command *cobra.Command, path string, use func(name string, text io.Reader) error) error {
	if path == "-" {
		if in.stdinRead {
			return errors.New("standard input can be read only once")
		}
		in.stdinRead = true
		return use("standard input", command.InOrStdin())
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(path, file)
}

// openExplainer needs the replicas' state, which of all files only a snapshot has.
func (in *input) openExplainer(command *cobra.Command, t *target, scope snapshot.Scope) (*explain.Explainer, string, error) {
	s, namespace, err := in.take(command, t, scope)
	if err == nil && s.Time.IsZero() {
		err = errors.New("explain reads only snapshots; plan reads other files too")
	}
	if err == nil {
		err = s.Admit()
	}
	if err != nil {
		return nil, "", err
	}
	e, err := t.open(s)
	return e, namespace, err
}

// readFile passes on the text of a live configuration or a manifest, and names the file in an error.
func (in *input) readFile(command *cobra.Command, path string, use func(text []byte) error) error {
	return in.open(command, path, func(name string, from io.Reader) error {
		// One byte past the limit is enough for the parser to refuse.
		text, err := io.ReadAll(io.LimitReader(from, config.MaxFileSize+1))
		if err != nil {
			return err
		}
		if path == "-" && len(bytes.TrimSpace(text)) == 0 {
			return errors.New("standard input is empty: the command before the pipe may have failed")
		}
		if err := use(text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}
