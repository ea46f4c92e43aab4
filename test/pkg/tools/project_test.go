package tools

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
)

func TestUsesTheMakefilesGoWhateverIsInstalled(t *testing.T) {
	g, root := NewWithT(t), lo.Must(Root())
	t.Setenv("GOTOOLCHAIN", "local")
	g.Expect(ModuleDir(t.Context(), root, ProviderModule)).To(BeADirectory())
	version, err := output(goCommand(t.Context(), root, "env", "GOVERSION"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.ReadFile(filepath.Join(root, "Makefile"))).To(ContainSubstring("export GOTOOLCHAIN := " + version))
}
