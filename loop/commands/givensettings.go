package commands

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
)

// givenSettings is what the file of --config sets. What it lacks stays as it is in the cluster.
type givenSettings struct {
	live     *config.Live
	manifest manifest
	// options is nil unless the manifest has a replica's whole command line.
	options *config.Options
}

func (g *givenSettings) read(text []byte, replicaFlags ReplicaFlags) error {
	var liveErr, err error
	g.live, liveErr = config.ParseFile(text)
	g.manifest, err = readManifest(text)
	if errors.Is(liveErr, config.ErrNoConfigMap) && g.manifest.ours {
		liveErr = nil
	}
	if err := cmp.Or(liveErr, err); err != nil || !g.manifest.knowsAllFlags() {
		return err
	}
	options, err := replicaFlags.Parse(g.manifest.args)
	g.options = &options
	return err
}

// apply puts the manifest's flags between the stored ones and those of the command.
func (g *givenSettings) apply(s *snapshot.Snapshot, changes *explain.Changes) error {
	changes.Live = g.live
	if g.options != nil {
		commandLine := changes.Options
		changes.Options = func(stored config.Options) (config.Options, error) {
			o := *g.options
			o.Namespace, o.Election = stored.Namespace, stored.Election // The snapshot's objects are there.
			return commandLine(o)
		}
	}
	if variables := g.manifest.variableArgs; len(variables) > 0 {
		s.Notes = append(s.Notes, "the manifest's flags are left out, because these have variables: "+strings.Join(variables, " "))
	}
	for _, configMap := range g.manifest.configMaps {
		if configMap.Name != config.PrioritiesName {
			continue
		}
		text, err := json.Marshal(configMap)
		if err == nil {
			err = s.Read(snapshot.File{Name: "--config", Text: bytes.NewReader(text), Added: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
