// Package bootformat checks user data against the format that its first line claims. It only parses, and runs nothing.
package bootformat

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxRecursiveBytes bounds the stack of the shell and TOML parsers, which have no limit on depth.
	maxRecursiveBytes = 16 << 10

	trimHint = "a {{- or -}} may have removed a line break"
)

// Fault is the first thing in a text that its reader would not take.
type Fault struct {
	Line int
	// Problem follows "line 3", and never quotes the text.
	Problem string
	// Detail is a parser's own message, which may quote it.
	Detail string
}

func (f *Fault) below(lines int) *Fault {
	if f != nil {
		f.Line += lines
	}
	return f
}

var (
	mimeStart        = regexp.MustCompile(`(?i)^(MIME-Version|Content-Type):`)
	yamlStart        = regexp.MustCompile(`^(---|apiVersion:|kind:|version: v1alpha1)`)
	cloudConfigStart = regexp.MustCompile(`^#cloud-config(-archive|-jsonp)?(\s|$)`)
	shellStart       = regexp.MustCompile(`^#! ?(?:/usr)?/bin/(?:env +)?(?:ba)?sh([^\s\d]?)`)
	yamlLine         = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// Check returns nil for text that is well formed, or that claims no format that is known here.
func Check(text string) *Fault {
	return check(text, 0)
}

func check(text string, depth int) *Fault {
	start := strings.TrimLeft(text, " \t\r\n\uFEFF")
	switch {
	case strings.HasPrefix(start, "#!"):
		return firstOf(atTheTop(text, start, "#!"), checkScript(text))
	case mimeStart.MatchString(start):
		return firstOf(atTheTop(text, start, "the MIME headers"), checkEntity(text, depth))
	case strings.HasPrefix(start, "#cloud-config"):
		if !cloudConfigStart.MatchString(start) {
			return &Fault{Line: lineAt(text, len(text)-len(start)), Problem: "has more text joined to #cloud-config; " + trimHint}
		}
		return checkYAML(text)
	case yamlStart.MatchString(start):
		return checkYAML(text)
	case strings.HasPrefix(start, "{") && strings.Contains(start, `"ignition"`):
		return checkJSON(text)
	case strings.HasPrefix(start, "[settings"):
		return checkTOML(text)
	case strings.HasPrefix(start, "<powershell>") && !strings.Contains(start, "</powershell>"):
		return &Fault{Line: lineAt(text, len(text)-len(start)), Problem: "opens <powershell>, which nothing closes"}
	}
	return nil
}

func firstOf(a, b *Fault) *Fault {
	if a != nil {
		return a
	}
	return b
}

func atTheTop(text, start, what string) *Fault {
	if len(start) == len(text) {
		return nil
	}
	return &Fault{Line: 1, Problem: "has a blank line, a space or a byte order mark before " + what + ", which must come first; an action above may need -}}"}
}

func checkScript(text string) *Fault {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return carriageReturn(1)
	}
	shell := shellStart.FindStringSubmatch(text)
	switch at := strings.Index(text, "\r\n"); {
	case shell == nil:
		return nil
	case shell[1] != "":
		return &Fault{Line: 1, Problem: "has more text joined to the name of the shell; " + trimHint}
	case at >= 0:
		return carriageReturn(lineAt(text, at))
	case len(text) > maxRecursiveBytes:
		return nil
	}
	// Bash's syntax serves for sh too, which is often bash.
	_, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if fault, ok := errors.AsType[syntax.ParseError](err); ok {
		return &Fault{Line: max(1, int(fault.Pos.Line())), Problem: "is not valid shell syntax", Detail: fault.Text}
	}
	return nil
}

func carriageReturn(line int) *Fault {
	return &Fault{Line: line, Problem: "ends in a carriage return, which Linux takes as part of the last word; end the script's lines with LF alone"}
}

func checkYAML(text string) *Fault {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		// A Node leaves aliases unexpanded.
		err := decoder.Decode(new(yaml.Node))
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			continue
		}
		line := 1
		if match := yamlLine.FindStringSubmatch(err.Error()); match != nil && match[1] != "" {
			line, _ = strconv.Atoi(match[1])
		}
		return &Fault{Line: min(line, lineAt(text, len(text))), Problem: "is not valid YAML, or starts a block that is not", Detail: yamlLine.ReplaceAllString(err.Error(), "")}
	}
}

func checkJSON(text string) *Fault {
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return &Fault{Line: lineAt(text, max(0, min(int(fault.Offset), len(text))-1)), Problem: "is not valid JSON", Detail: fault.Error()}
	}
	return nil
}

func checkTOML(text string) *Fault {
	if len(text) > maxRecursiveBytes {
		return nil
	}
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if err == nil {
		return nil
	}
	line := 1
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = fault.Position()
	}
	return &Fault{Line: line, Problem: "is not valid TOML", Detail: err.Error()}
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:offset], "\n")
}
