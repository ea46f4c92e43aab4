package preview

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/cli-runtime/pkg/resource"
	"sigs.k8s.io/yaml"
)

const (
	classYAML = `apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: a}
spec:
  amiFamily: Custom
  userData: |
    ## template: karpenter
    é {{ .Labels.team }}
    ---
`
	poolYAML = `apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: p}
spec:
  template:
    metadata: {labels: {team: etl}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: a}
`
	bothYAML = classYAML + "---\n" + poolYAML
)

func run(t *testing.T, request Request, files ...string) (Result, error) {
	var manifests Manifests
	for _, file := range files {
		if err := manifests.Read(strings.NewReader(file)); err != nil {
			return Result{}, err
		}
	}
	return manifests.Render(t.Context(), request)
}

func asJSON(document string) string { return string(lo.Must(yaml.YAMLToJSON([]byte(document)))) }

func asUTF16(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	return lo.Must(unicode.UTF16(order, mark).NewEncoder().String(text))
}

func TestFilesAsPeopleKeepThem(t *testing.T) {
	crlf := strings.ReplaceAll(bothYAML, "\n", "\r\n")
	list := `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON(poolYAML) + ",\n\t" + asJSON(classYAML) + "]}"
	for name, files := range map[string][]string{
		"two documents":   {bothYAML},
		"two files":       {poolYAML, classYAML},
		"the same twice":  {bothYAML, classYAML},
		"empty documents": {"# Source: chart\n---\n---\n" + classYAML + "...\n--- # pool\n" + poolYAML + "---"},
		"CRLF":            {crlf},
		"BOM":             {"\uFEFF" + classYAML + "---\n\uFEFF" + poolYAML},
		"UTF-16LE":        {asUTF16(unicode.LittleEndian, unicode.UseBOM, crlf)},
		"UTF-16BE":        {asUTF16(unicode.BigEndian, unicode.UseBOM, crlf)},
		"JSON List":       {"\uFEFF" + list},
		"JSON escapes":    {strings.ReplaceAll(list, "/", `\/`)},
		"YAML List":       {string(lo.Must(yaml.JSONToYAML([]byte(list))))},
		"typed List":      {classYAML, "apiVersion: karpenter.sh/v1\nkind: NodePoolList\nitems:\n- " + strings.ReplaceAll(strings.SplitN(poolYAML, "\n", 3)[2], "\n", "\n  ")},
		"List in a List":  {`{"apiVersion": "v1", "kind": "List", "items": [` + list + "]}"},
		"flow style":      {strings.Replace(asJSON(classYAML), `"kind":`, "kind: ", 1) + "\n---\n" + poolYAML},
		"JSON stream":     {asJSON(classYAML) + "\n" + asJSON(poolYAML)},
		"JSON among YAML": {asJSON(classYAML) + "\n---\n" + asJSON(poolYAML)},
		"merge key":       {strings.Replace(bothYAML, "{labels: {team: etl}}", "{annotations: &a {team: x}, labels: {<<: *a, team: etl}}", 1)},
		"other kinds": {"apiVersion: hypershift.openshift.io/v1beta1\nkind: NodePool\n---\napiVersion: karpenter.sh/v1alpha1\nkind: NodeOverlay\n---\n" +
			"apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec: {names: {kind: EC2NodeClass}}\n---\n" + bothYAML},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(run(t, Request{}, files...)).To(HaveField("UserData", "é etl\n---\n"))
		})
	}
}

func TestBadFiles(t *testing.T) {
	edited := func(old, replacement string) string { return strings.Replace(bothYAML, old, replacement, 1) }
	for want, file := range map[string]string{
		"the input has no EC2NodeClass":                       poolYAML,
		"line 8 is not UTF-8 text":                            edited("é", "\xe9"),
		"not valid YAML: near line 12: did not find":          edited("{name: p}", "{name: p]"),
		"line 1 is a Markdown fence":                          "```yaml\n" + bothYAML + "```",
		"line 4 has a no-break space":                         edited("spec:\n", "spec:\u00a0\n"),
		"line 15 is indented with a tab":                      edited("  template:", "\ttemplate:"),
		"not valid JSON: line 3":                              asJSON(classYAML) + "\n{\"kind\": \"NodePool\",\n]",
		`line 10 repeats the key "apiVersion"`:                classYAML + poolYAML,
		`at line 1, the EC2NodeClass is not valid: unknown`:   edited("userData", "userdata"),
		"at line 11, the NodePool is not valid: json: cannot": edited("team: etl", "team: 1"),
		"write karpenter.sh/v1":                               edited("karpenter.sh/v1", "karpenter.sh/v1beta1"),
		"the NodePool has no metadata.name":                   edited("{name: p}", "{}"),
		`the NodePool is named "My pool"`:                     edited("{name: p}", "{name: My pool}"),
		"EC2NodeClass a differs from an earlier one":          classYAML + "---\n" + edited("é", "e"),
		"over the limit of 8 MiB":                             strings.Repeat("#", maxFileBytes+1),
		"over the limit of 500000 values":                     "[" + strings.Repeat("a,", maxValueSigns) + "]",
		"at line 2, aliases take it over the limit of 8 MiB":  "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 3000) + "]",
		"at line 3, aliases take it over":                     "a: &a [" + strings.Repeat("x,", 99) + "]\nb: &b [" + strings.Repeat("*a,", 99) + "]\nc: [" + strings.Repeat("*b,", 99) + "]",
		"lists nest more than 4 deep":                         strings.Repeat("{apiVersion: v1, kind: List, items: [", 5) + strings.Repeat("]}", 5),
		`"AL2023" is not an AMI alias`:                        edited("amiFamily: Custom", "amiSelectorTerms: [{alias: AL2023}]"),
		"spec.amiFamily is needed":                            edited("amiFamily: Custom", "role: a"),
		`spec.amiFamily is "custom"`:                          edited("Custom", "custom"),
		"spec.networkInterfaces has an empty item":            edited("Custom", "Custom\n  networkInterfaces: [null]"),
		"evictionHard":                                        edited("Custom", "Custom\n  kubelet: {evictionHard: {memory.available: lots%}}"),
		"NodePool p: invalid value":                           bothYAML + "      requirements: [{key: size, operator: Gt}]\n",
		"EC2NodeClass a: spec.userData line 2: unknown field": edited(".Labels", ".Label"),
	} {
		t.Run(want, func(t *testing.T) {
			NewWithT(t).Expect(run(t, Request{}, file)).Error().To(MatchError(ContainSubstring(want)))
		})
	}
}

func TestWhatKubectlWouldRefuseOrDrop(t *testing.T) {
	edited := func(old, replacement string) string { return strings.Replace(bothYAML, old, replacement, 1) }
	for want, file := range map[string]string{
		"drop what follows the ... on line 10":                classYAML + "...\n" + poolYAML,
		"drop what follows the first value from line 11":      classYAML + "---\n" + asJSON(poolYAML) + "\n" + asJSON(poolYAML),
		"indent all of an object alike":                       "  " + bothYAML,
		"line 1 has a carriage return alone":                  strings.ReplaceAll(bothYAML, "\n", "\r"),
		"line 10 starts with the byte order mark":             classYAML + "\uFEFF---\n" + poolYAML,
		"line 10 has text after ---":                          classYAML + "--- " + asJSON(poolYAML),
		"drop line 19, for its length":                        bothYAML + fmt.Sprintf("%-4096s", "      expireAfter: 1h"),
		"line 1 is not UTF-8 text":                            asUTF16(unicode.LittleEndian, unicode.IgnoreBOM, strings.ReplaceAll(bothYAML, "é", "e")),
		"kubectl takes no bare array":                         "[" + asJSON(classYAML) + "]",
		"at line 20, the text is not a Kubernetes object":     bothYAML + "---\nThat is all\n",
		"at line 20, apiVersion or kind is missing":           bothYAML + "---\nreplicas: 2\n",
		"at line 11, apiVersion or kind is missing":           edited("kind: NodePool", "Kind: NodePool"),
		"not valid YAML: near line 21":                        bothYAML + "---\nkind: ConfigMap\ndata: a: b\n",
		`at line 11, the kind is "Nodepool"; write NodePool`:  edited("NodePool", "Nodepool"),
		`the kind is "Ec2NodeClass"; write EC2NodeClass`:      edited("EC2NodeClass", "Ec2NodeClass"),
		`karpenter.sh/v1 has no kind "NodePools"`:             edited("NodePool", "NodePools"),
		`has no kind "AmiPolicy"`:                             bothYAML + "---\napiVersion: lifecycle.karpenter.k8s.aws/v1alpha1\nkind: AmiPolicy\n",
		`has apiVersion "carpenter.sh/v1"`:                    edited("karpenter.sh", "carpenter.sh"),
		`has apiVersion "v1"`:                                 edited("karpenter.k8s.aws/v1", "v1"),
		"the List needs items":                                bothYAML + "---\n{apiVersion: v1, kind: List, Items: []}",
		"in items[1], apiVersion or kind is missing":          "{apiVersion: v1, kind: List, items: [" + asJSON(classYAML) + ", {kind: NodePool}]}",
		"kubectl would take it for a list":                    bothYAML + "items: []\n",
		`duplicate field "items"`:                             `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON(poolYAML) + `], "items": []}`,
		`line 16 repeats the key "team"`:                      edited("{labels: {team: etl}}", "{annotations: &a {x: z}, labels: {<<: *a, team: etl, team: web}}"),
		`the << on line 16 replace the key "team"`:            edited("{labels: {team: etl}}", "{annotations: &a {team: x}, labels: {team: etl, <<: *a}}"),
		`label "team" has no value`:                           edited("team: etl", "team: null"),
		`is "NodeClass.eks.amazonaws.com/a", which is not in`: edited("group: karpenter.k8s.aws, kind: EC2NodeClass", "group: eks.amazonaws.com, kind: NodeClass"),
	} {
		t.Run(want, func(t *testing.T) {
			NewWithT(t).Expect(run(t, Request{NodePool: "p"}, file)).Error().To(MatchError(ContainSubstring(want)))
		})
	}
}

func TestKeepsObjectsAsTheyAreWritten(t *testing.T) {
	const policy = "---\n{apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1, kind: AMIPolicy, metadata: {name: prod}}\n"
	g, withNull := NewWithT(t), classYAML+"  tags: null\n"
	var manifests Manifests
	g.Expect(manifests.Read(strings.NewReader(poolYAML + policy + policy + "---\n" + withNull))).To(Succeed())
	g.Expect(manifests.Read(strings.NewReader(`{"apiVersion": "v1", "kind": "List", "items": [` + asJSON(poolYAML) + "]}"))).To(Succeed())
	g.Expect(manifests.AsWritten()).To(HaveExactElements(MatchJSON(asJSON(withNull)), MatchJSON(asJSON(poolYAML))))
	g.Expect(manifests.Policies()).To(HaveExactElements("AMIPolicy/prod"))
	g.Expect(manifests.Read(strings.NewReader(classYAML))).To(MatchError(ContainSubstring("differs from an earlier one")), "only one of them removes the tags")
}

func TestChoosing(t *testing.T) {
	classB := strings.NewReplacer("name: a", "name: b", "é", "b").Replace(classYAML)
	poolQ := strings.NewReplacer("name: p", "name: q", "name: a", "name: b", "etl", "web").Replace(poolYAML)
	for _, c := range []struct {
		request Request
		files   []string
		want    string
	}{
		{Request{}, []string{classYAML}, "é \n"},
		{Request{}, []string{bothYAML, classB}, "é etl"},
		{Request{}, []string{bothYAML, poolQ}, "é etl"},
		{Request{NodePool: "q"}, []string{bothYAML, classB, poolQ}, "b web"},
		{Request{NodeClass: "b"}, []string{bothYAML, classB, poolQ}, "b web"},
		{Request{}, []string{bothYAML, classB, poolQ}, "choose a pool with --nodepool: p, q"},
		{Request{}, []string{classYAML, classB}, "choose a class with --nodeclass: a, b"},
		{Request{NodePool: "x"}, []string{bothYAML}, `the input has no NodePool "x"; it has: p`},
		{Request{NodeClass: "x"}, []string{bothYAML}, `the input has no EC2NodeClass "x"; it has: a`},
		{Request{NodePool: "q"}, []string{classYAML, poolQ}, `the nodeClassRef of NodePool q is "b", which is not in the input`},
		{Request{NodePool: "p", NodeClass: "b"}, []string{bothYAML, classB}, `the nodeClassRef of NodePool p is "a", not "b"`},
	} {
		result, err := run(t, c.request, c.files...)
		if err != nil {
			result.UserData = err.Error()
		}
		NewWithT(t).Expect(result.UserData).To(HavePrefix(c.want))
	}
}

func FuzzManifests(f *testing.F) {
	f.Add(bothYAML + "      requirements: [{key: size, operator: Gt, values: ['1']}]\n")
	f.Add(asJSON(classYAML))
	f.Fuzz(func(t *testing.T, file string) {
		if result, err := run(t, Request{InstanceType: "m5.large"}, file); err == nil {
			NewWithT(t).Expect(result.Notes).NotTo(BeEmpty())
		}
	})
}

// FuzzDocuments holds us to the reader that kubectl apply uses: whatever we accept, it reads as the same objects.
func FuzzDocuments(f *testing.F) {
	f.Add("---\n" + classYAML + "...\n--- # pool\n" + poolYAML)
	f.Add(asJSON(classYAML) + "\n---\n{apiVersion: v1, kind: List, items: [&a {apiVersion: v1, kind: Pod}, {<<: *a, kind: Node}]}")
	f.Add(asJSON(classYAML) + " null " + asJSON(poolYAML))
	f.Fuzz(func(t *testing.T, text string) {
		documents, err := splitDocuments(text)
		if err != nil {
			return
		}
		g := NewWithT(t)
		infos, err := resource.NewLocalBuilder().Unstructured().Stream(strings.NewReader(text), "").Flatten().Do().Infos()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(lo.Map(documents, func(d document, _ int) string { return string(lo.Must(json.Marshal(lo.Must(decodeObject(d.json))))) })).
			To(ConsistOf(lo.Map(infos, func(info *resource.Info, _ int) string { return string(lo.Must(json.Marshal(info.Object))) })))
	})
}
