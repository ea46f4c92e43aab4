package main

import (
	"archive/tar"
	"bytes"
	"debug/buildinfo"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

type file struct {
	path    string
	mode    int64
	content []byte
}

// sharedLayer holds what is the same on every platform.
func sharedLayer(root string) (v1.Layer, error) {
	files := []file{
		{"etc/passwd", 0o644, []byte("nonroot:x:65532:65532::/:/sbin/nologin\n")},
		{"etc/group", 0o644, []byte("nonroot:x:65532:\n")},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, certificates()},
	}
	for _, name := range []string{"LICENSE", "NOTICE"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return nil, err
		}
		files = append(files, file{"usr/share/doc/karpenter-lifecycle/" + name, 0o644, content})
	}
	return newLayer(files...)
}

// certificates returns Mozilla's roots as the Go project packages them, so that nothing comes from the build machine.
func certificates() []byte {
	var encoded []byte
	for root := range bundle.Roots() {
		// A PEM file cannot say that a root is trusted only in part.
		if root.Constraint == nil {
			encoded = append(encoded, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return encoded
}

func controllerLayer(binary string) (v1.Layer, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	return newLayer(file{strings.TrimPrefix(entrypoint, "/"), 0o755, content})
}

// describe reads the image's labels from the binary, and refuses one that could not run in the image.
func describe(binary, architecture string) (map[string]string, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	for _, setting := range []debug.BuildSetting{{Key: "GOOS", Value: "linux"}, {Key: "GOARCH", Value: architecture}, {Key: "CGO_ENABLED", Value: "0"}} {
		if !slices.Contains(info.Settings, setting) {
			return nil, fmt.Errorf("%s was not built with %s=%s", binary, setting.Key, setting.Value)
		}
	}
	labels := map[string]string{
		"org.opencontainers.image.title":    "karpenter-lifecycle",
		"org.opencontainers.image.licenses": "Apache-2.0",
		"org.opencontainers.image.source":   "https://" + info.Main.Path,
	}
	for _, module := range info.Deps {
		switch module.Path {
		case "github.com/aws/karpenter-provider-aws":
			labels["lifecycle.karpenter.k8s.aws/provider-version"] = module.Version
		case "sigs.k8s.io/karpenter":
			labels["lifecycle.karpenter.k8s.aws/core-version"] = module.Version
		}
	}
	return labels, nil
}

func newLayer(files ...file) (v1.Layer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, directory := range directories(files) {
		if err := writer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: directory + "/", Mode: 0o755}); err != nil {
			return nil, err
		}
	}
	for _, f := range files {
		if err := writer.WriteHeader(&tar.Header{Name: f.path, Mode: f.mode, Size: int64(len(f.content))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(f.content); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

func directories(files []file) []string {
	var all []string
	for _, f := range files {
		for directory := path.Dir(f.path); directory != "."; directory = path.Dir(directory) {
			all = append(all, directory)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
