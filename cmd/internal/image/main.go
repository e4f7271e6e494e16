// Command image packs a static Linux binary into an image archive, with no daemon, registry or base image.
// It is a module of its own, to keep its library out of the autoscaler's.
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	program = "shardscaler"
	// alias is the command in Cluster Autoscaler's manifests.
	alias = "cluster-autoscaler"
)

func main() {
	binary := flag.String("binary", "", "the program to pack")
	arch := flag.String("arch", runtime.GOARCH, "its architecture")
	tag := flag.String("tag", "", "the image's name")
	output := flag.String("output", "", "the archive to write")
	flag.Parse()
	if err := pack(*binary, *arch, *tag, *output); err != nil {
		log.Fatal(err)
	}
}

func pack(binary, arch, tag, output string) error {
	reference, err := name.NewTag(tag)
	if err != nil {
		return err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{User: "65532:65532", Entrypoint: []string{"/" + program}},
	})
	if err != nil {
		return err
	}
	layer, err := layerOf(binary)
	if err != nil {
		return err
	}
	image, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(output, reference, image)
}

// layerOf records no time and no owner, so that one binary always gives one digest.
func layerOf(binary string) (v1.Layer, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	headerErr := files.WriteHeader(&tar.Header{Name: program, Mode: 0o555, Size: int64(len(content))})
	_, contentErr := files.Write(content)
	linkErr := files.WriteHeader(&tar.Header{Name: alias, Mode: 0o777, Typeflag: tar.TypeSymlink, Linkname: program})
	if err := errors.Join(headerErr, contentErr, linkErr, files.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}
