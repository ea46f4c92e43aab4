package install_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
)

var (
	yamlBlock    = regexp.MustCompile("(?ms)^```yaml\n(.*?)^```$")
	anyBlock     = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	startsObject = regexp.MustCompile(`(?m)^(kind|apiVersion):`)
	localLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation  = regexp.MustCompile(`[^\w -]`)
)

func describeManual() {
	It("has every manifest accepted by the real CRDs", func() {
		kinds := map[string]bool{}
		for path, manifests := range manifestsByFile() {
			for _, manifest := range manifests {
				decoded, err := cluster.Decode([]byte(manifest))
				Expect(err).NotTo(HaveOccurred(), path)
				for _, object := range decoded {
					kinds[object.GetObjectKind().GroupVersionKind().Kind] = true
					object.SetNamespace(lo.CoalesceOrEmpty(object.GetNamespace(), "default"))
					Expect(env.Client.Create(env.Context, object, client.DryRunAll, client.FieldValidation("Strict"))).To(Succeed(), path)
				}
			}
		}
		Expect(lo.Keys(kinds)).To(ContainElements("DriftPolicy", "AMIPolicy", "NodeGroupBinding", "TurndownSchedule", "EC2NodeClass"))
	})

	It("finds every page and heading that is linked to", func() {
		for path, page := range files(".md") {
			for _, link := range localLink.FindAllStringSubmatch(anyBlock.ReplaceAllString(page, ""), -1) {
				target := lo.Ternary(link[1] == "", path, filepath.Join(filepath.Dir(path), link[1]))
				Expect(target).To(BeAnExistingFile(), path)
				if link[2] != "" {
					Expect(anchors(string(lo.Must(os.ReadFile(target))))).To(ContainElement(link[2]), path)
				}
			}
		}
	})
}

func manifestsByFile() map[string][]string {
	manifests := map[string][]string{}
	for path, text := range files(".yaml") {
		manifests[path] = []string{text}
	}
	for path, page := range files(".md") {
		for _, block := range yamlBlock.FindAllStringSubmatch(page, -1) {
			if text := block[1]; startsObject.MatchString(text) && !strings.Contains(text, "apiVersion: eksctl.io/") {
				manifests[path] = append(manifests[path], text)
			} else if strings.HasPrefix(text, "maintenance:") {
				manifests[path] = append(manifests[path], "apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1\nkind: DriftPolicy\nmetadata: {name: a}\n"+
					"spec:\n  nodePoolSelector: {}\n  "+strings.ReplaceAll(text, "\n", "\n  "))
			}
		}
	}
	return manifests
}

// files returns the manual's files that have an extension, by path.
func files(extension string) map[string]string {
	GinkgoHelper()
	found := map[string]string{}
	for _, top := range []string{"README.md", "CONTRIBUTING.md", "docs", "designs", "examples"} {
		Expect(filepath.WalkDir(filepath.Join(env.Root, top), func(path string, _ fs.DirEntry, err error) error {
			if err == nil && filepath.Ext(path) == extension {
				found[path] = string(lo.Must(os.ReadFile(path)))
			}
			return err
		})).To(Succeed())
	}
	return found
}

func anchors(page string) []string {
	return lo.Map(heading.FindAllStringSubmatch(page, -1), func(match []string, _ int) string {
		return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
	})
}
