package bootformat

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const multipartHeaders = "MIME-Version: 1.0\nContent-Type: multipart/mixed;\n boundary=\"//\"\n\n"

// inPart starts its text on line 6.
func inPart(text string) string { return multipartHeaders + "--//\n" + text + "\n--//--\n" }

var wellFormed = []string{
	"", "anything else\r\n", "#!/bin/bash -xe\nif [[ -n $a ]]; then\n  b=(1 2)\nfi\n", "#!/usr/bin/python3\nprint('(')\r\n",
	"\n#cloud-config\r\nruncmd: [a]\r\n", "#cloud-config-archive\n- content: a\n", "## template: jinja\n#cloud-config\n{% if a %}\n",
	`{"ignition": {"version": "3.3.0"}}`, "[settings.kubernetes]\nmax-pods = 29\n", "<powershell>\r\na\r\n</powershell>",
	"version: v1alpha1\n---\nkind: A\n", "#!/bin/sh\n" + strings.Repeat("(", 100_000),
	inPart("Content-Type: text/x-shellscript; charset=\"us-ascii\"\n\n#!/bin/sh\ncurl https://a\n--//\ncontent-type: application/node.eks.aws\n\nkind: NodeConfig"),
	inPart("Content-Type: text/cloud-config\nContent-Transfer-Encoding: base64\n\n[a"),
	inPart("Content-Type: text/cloud-config\n\n## template: jinja\n{% if a %}"),
	strings.ReplaceAll(inPart("Content-Type: text/cloud-config\n\nruncmd: [a]"), "\n", "\r\n"),
}

var malformed = map[string]string{
	"#!/bin/bash\r\necho\r\n":            "1 ends in a carriage return",
	"#!/usr/bin/python3\r\n":             "1 ends in a carriage return",
	"#!/bin/bash\necho a\r\n":            "2 ends in a carriage return",
	"\n#!/bin/bash\n":                    "1 has a blank line",
	"\uFEFF#!/bin/bash\n":                "1 has a blank line, a space or a byte order mark",
	"#!/bin/bashset -e\n":                "1 has more text joined to the name of the shell",
	"#!/bin/sh\n\nif a; then\n  bfi\n":   "3 is not valid shell syntax",
	"#cloud-configruncmd: [a]\n":         "1 has more text joined to #cloud-config",
	"#cloud-config\na: b\nc: d: e\n":     "3 is not valid YAML",
	"apiVersion: a\n---\nb: c: d\n":      "3 is not valid YAML",
	"{\"ignition\": {\n\"a\": 1,\n}}":    "3 is not valid JSON",
	"[settings]\na = b\n":                "2 is not valid TOML",
	"<powershell>\na\n":                  "1 opens <powershell>",
	"\n" + inPart(""):                    "1 has a blank line",
	multipartHeaders + "--other\n":       "2 names a MIME boundary that starts no part",
	"Content-Type: multipart/mixed\n\n":  "1 has a multipart Content-Type with no boundary",
	multipartHeaders + "--//\n\na\n":     "7 is not followed by the closing MIME boundary",
	multipartHeaders + "--//\n\na--//--": "7 has a MIME boundary that is not on a line of its own",

	inPart("Content-Type: text/x-shellscript\n#!/bin/sh"):              "7 follows MIME headers with no blank line",
	inPart("Content-Type: application/node.eks.aws\nkind: NodeConfig"): "7 follows MIME headers with no blank line",
	inPart("Content-Type: text/x-shellscript#!/bin/sh"):                "6 has a Content-Type that is not valid",
	inPart("Content-Type: text/cloud-config#cloud-config"):             "6 has a Content-Type that is not valid",
	inPart("Content-Type: application/node.eks.awskind: NodeConfig"):   "6 has a Content-Type that is not valid",
	inPart("Content-Type: text/x-shellscript\n\n#!/bin/sh\r"):          "8 ends in a carriage return",
	inPart("Content-Type: application/node.eks.aws\n\na: b\nc: d: e"):  "9 is not valid YAML",
}

func TestWellFormed(t *testing.T) {
	for _, text := range wellFormed {
		NewWithT(t).Expect(Check(text)).To(BeNil(), "%.200q", text)
	}
}

func TestMalformed(t *testing.T) {
	for text, want := range malformed {
		t.Run(text, func(t *testing.T) {
			g, fault := NewWithT(t), Check(text)
			g.Expect(fault).NotTo(BeNil())
			g.Expect(fmt.Sprint(fault.Line, " ", fault.Problem)).To(HavePrefix(want))
		})
	}
}

func FuzzFormat(f *testing.F) {
	for text := range malformed {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if fault := Check(text); fault != nil {
			NewWithT(t).Expect(fault.Line).To(And(BeNumerically(">=", 1), BeNumerically("<=", lineAt(text, len(text)))))
		}
	})
}
