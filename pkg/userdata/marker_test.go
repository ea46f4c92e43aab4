package userdata

import (
	"compress/gzip"
	"io"
	"strings"
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
)

func TestMarkerAsPeopleTypeIt(t *testing.T) {
	for _, source := range []string{
		"## template: karpenter\n{{ .ClusterName }}",
		"## template: karpenter\r\n{{ .ClusterName }}",
		"\uFEFF## template: karpenter\n{{ .ClusterName }}",
		"\n \t\r\n  ## template: karpenter  \n{{ .ClusterName }}",
		"\u200B## template: karpenter\n{{ .ClusterName }}",
		"##template:karpenter\n{{ .ClusterName }}",
		"##\tTemplate :\u00a0KARPENTER\n{{ .ClusterName }}",
		"## template: karpenter delims=<%,%>\n<% .ClusterName %>",
		"## template: karpenter DELIMS = [[, ]]\r\n[[ .ClusterName ]]",
		"## template: karpenter delims=\"<%,%>\"\n<% .ClusterName %>",
		"## template: karpenter Gzip delims='<%','%>'\n<% .ClusterName %>",
	} {
		t.Run(source, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(IsTemplate(source)).To(BeTrue())
			g.Expect(render(source, testNode(), nil)).To(HaveField("Text", "prod"))
		})
	}
}

func TestOtherTextIsNotATemplate(t *testing.T) {
	for _, source := range []string{
		"", "\n", "#!/bin/bash\n## template: karpenter\n", "## template: jinja\n#cloud-config\n",
		"# template: karpenter\n", "## template: karpenter-v2\n", "## template: karpenters\n",
	} {
		NewWithT(t).Expect(IsTemplate(source)).To(BeFalse(), "%q", source)
	}
}

func TestBadOptions(t *testing.T) {
	for options, want := range map[string]string{
		"zip":                       `cannot read the option "zip"`,
		"gzip=false":                `cannot read the option "gzip=false"`,
		"delims=<%":                 `cannot read the option "delims=<%"`,
		"delims=<%,%> delims=[[,]]": "delims is given twice",
	} {
		fault := faultOf(t, "\n## template: karpenter "+options+"\n", testNode(), nil)
		NewWithT(t).Expect(fault.Error()).To(HavePrefix("spec.userData line 2: " + want))
	}
}

func TestOtherDelimitersLeaveBracesAlone(t *testing.T) {
	NewWithT(t).Expect(render("## template: karpenter delims=<%,%>\n## template: jinja\n{{ v1.region }} <% .Region %>", testNode(), nil)).
		To(HaveField("Text", "## template: jinja\n{{ v1.region }} eu-west-1"))
}

func TestGzip(t *testing.T) {
	g := NewWithT(t)
	source := "## template: karpenter gzip\n{{ repeat 5000 .ClusterName }}"
	output, err := render(source, testNode(), nil)
	g.Expect(err).NotTo(HaveOccurred())
	reader, err := gzip.NewReader(strings.NewReader(output.UserData))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(io.ReadAll(reader)).To(BeEquivalentTo(strings.Repeat("prod", 5000)))
	g.Expect(render(source, testNode(), nil)).To(Equal(output))

	node := testNode()
	node.AMIFamily = awsv1.AMIFamilyAL2023
	g.Expect(faultOf(t, source, node, nil).Error()).To(HavePrefix("spec.userData line 1: gzip needs amiFamily Custom"))
}

func FuzzMarker(f *testing.F) {
	for _, seed := range []string{"", header, "\uFEFF\r\n##template:Karpenter gzip\r\nx", "## template: karpenter delims='<%', \"%>\"\n", "## template: karpenter \xff,\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		g := NewWithT(t)
		m, body, fault := parseMarker(source)
		if fault != nil {
			g.Expect(fault.Line).To(BeNumerically("~", 1, strings.Count(source, "\n")))
			return
		}
		g.Expect(IsTemplate(source)).To(BeTrue())
		g.Expect(lo.Compact([]string{m.left, m.right})).NotTo(HaveLen(1))
		lines := strings.SplitAfter(source, "\n")
		g.Expect(body).To(Equal(strings.Join(lines[m.line:], "")))
	})
}
