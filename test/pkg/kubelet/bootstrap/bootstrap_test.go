package bootstrap_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/kubelet/bootstrap"
)

const (
	flags  = "--node-labels=team=web,empty= --register-with-taints=dedicated=web:NoSchedule --max-pods=29"
	script = "#!/bin/bash\nkubelet " + flags + "\n"

	nodeConfig = `apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  kubelet:
    config:
      maxPods: 29
      registerWithTaints:
      - {key: dedicated, value: web, effect: NoSchedule}
    flags:
    - --node-labels="team=web,empty="
`
)

func gzipped(text string) string {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	lo.Must(writer.Write([]byte(text)))
	lo.Must0(writer.Close())
	return compressed.String()
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func archive(parts ...string) string {
	return "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n--//\n" + strings.Join(parts, "\n--//\n") + "\n--//--\n"
}

func TestEveryFormatGivesTheSameRegistration(t *testing.T) {
	for name, userData := range map[string]string{
		"a script":                 script,
		"a script with CRLF":       strings.ReplaceAll(script, "\n", "\r\n"),
		"a commented-out flag":     script + "# kubelet --node-labels=old=true\n",
		"flags with spaces":        "#!/bin/sh\nkubelet --node-labels team=web,empty= --register-with-taints 'dedicated=web:NoSchedule' --max-pods 29",
		"bootstrap.sh":             `#!/bin/bash` + "\n" + `/etc/eks/bootstrap.sh c --kubelet-extra-args '--node-labels="team=web,empty=" --register-with-taints="dedicated=web:NoSchedule" --max-pods=29'`,
		"PowerShell":               "<powershell>\n& $EKSBootstrapScriptFile -KubeletExtraArgs '" + flags + "'\n</powershell>",
		"a NodeConfig":             nodeConfig,
		"a NodeConfig in MIME":     archive("Content-Type: text/x-shellscript\n\n#!/bin/sh\ntrue", "Content-Type: application/node.eks.aws\n\n"+nodeConfig),
		"a base64 part":            archive("Content-Transfer-Encoding: base64\n\n" + encoded(script)),
		"a here-document":          "#!/bin/bash\ncat > /etc/config.yaml <<'END'\n" + nodeConfig + "END\n",
		"gzip":                     gzipped(script),
		"cloud-config's runcmd":    "#cloud-config\nruncmd:\n- kubelet " + flags,
		"cloud-config's files":     "#cloud-config\nwrite_files:\n- {path: /boot.sh, encoding: gz+b64, content: " + encoded(gzipped(script)) + "}",
		"Ignition":                 `{"storage": {"files": [{"contents": {"source": "data:,` + url.PathEscape(script) + `"}}]}}`,
		"Ignition in base64":       `{"storage": {"files": [{"contents": {"source": "data:;base64,` + encoded(script) + `"}}]}}`,
		"flags over configuration": archive("\n"+script, "\nmaxPods: 5\nregisterWithTaints: [{key: other, effect: NoExecute}]"),
		"kubeadm": `nodeRegistration:
  taints: [{key: dedicated, value: web, effect: NoSchedule}]
  kubeletExtraArgs: [{name: node-labels, value: "team=web,empty="}, {name: max-pods, value: "29"}]`,
		"Bottlerocket": `[settings.kubernetes]
max-pods = 29
node-labels = {team = "web", empty = ""}
node-taints = {dedicated = ["web:NoSchedule"]}`,
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(bootstrap.Parse(userData)).To(Equal(bootstrap.Registration{
				Labels:  map[string]string{"team": "web", "empty": ""},
				Taints:  []corev1.Taint{{Key: "dedicated", Value: "web", Effect: corev1.TaintEffectNoSchedule}},
				MaxPods: 29,
			}))
		})
	}
}

func TestNoSettingsGiveTheKubeletsDefaults(t *testing.T) {
	for _, userData := range []string{"", "#!/bin/bash\necho hello", "#cloud-config\npackages: [jq]"} {
		NewWithT(t).Expect(bootstrap.Parse(userData)).To(Equal(bootstrap.Registration{Labels: map[string]string{}, MaxPods: 110}))
	}
}

func TestWhatWouldStopAKubeletIsAnError(t *testing.T) {
	nested := script
	for range 10 {
		nested = gzipped(nested)
	}
	for cause, userData := range map[string]string{
		`"team" is not key=value`:       "kubelet --node-labels=team",
		`invalid label "team=<nil>"`:    "kubelet --node-labels=team=<nil>",
		"may not give itself the label": "kubelet --node-labels=node-role.kubernetes.io/worker=",
		`has the effect "Sometimes"`:    "kubelet --register-with-taints=a=b:Sometimes",
		"parsing --max-pods":            "kubelet --max-pods=many",
		"is not value:effect":           "[settings.kubernetes.node-taints]\ndedicated = 'web'",
		"reading MIME part":             strings.TrimSuffix(archive("\n"+script), "--//--\n"),
		"reading gzip":                  gzipped(script)[:20],
		"gzip holds more than":          gzipped(strings.Repeat(" ", 5<<20)),
		"nested more than":              nested,
	} {
		t.Run(cause, func(t *testing.T) {
			_, err := bootstrap.Parse(userData)
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
		})
	}
}
