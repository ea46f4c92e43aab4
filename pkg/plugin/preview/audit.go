package preview

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
)

const (
	maxFileBytes = 8 << 20
	// Each value takes hundreds of bytes to parse, and needs one of valueSigns, which can be counted first.
	maxValueSigns = 500_000
	valueSigns    = ",:-[{?"
	// bytesPerValue is what a value that an alias repeats counts for, beside its text.
	bytesPerValue = 16

	passLess = "pass only the EC2NodeClasses and NodePools"
)

var (
	documentEnd      = regexp.MustCompile(`(?m)^\.\.\.(\s|$)`)
	crowdedSeparator = regexp.MustCompile(`(?m)^---[^\S\n]*[^\s#]`)
	// The parser passes over a mark only at the start of a section. Elsewhere it becomes part of a key.
	joinedMark = regexp.MustCompile(`\n\x{FEFF}`)
	restOfLine = regexp.MustCompile(`^[^\S\n]*\n?`)
)

// auditor refuses what kubectl would drop from a file, and what is too large to decode.
type auditor struct {
	// line is the first of the text that is being read.
	line int
	// starts has the line of each document that is not empty.
	starts []int
	// room is how many bytes aliases may still add.
	room int
}

// audit returns the line of each document that is not empty.
func audit(text string) ([]int, error) {
	signs := 0
	for _, sign := range valueSigns {
		signs += strings.Count(text, string(sign))
	}
	if signs > maxValueSigns {
		return nil, fmt.Errorf("it is over the limit of %d values, counted by the signs %s; %s", maxValueSigns, valueSigns, passLess)
	}
	a := &auditor{line: 1, room: maxFileBytes - len(text)}
	var err error
	if kubeyaml.IsJSONBuffer([]byte(text[:min(len(text), kubectlBuffer)])) {
		err = a.readJSON(text)
	} else {
		err = a.readYAML(text)
	}
	return a.starts, err
}

func (a *auditor) readJSON(text string) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	for start, count := 0, 0; ; count++ {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return a.readAfterJSON(text[start:], count)
		}
		end := int(decoder.InputOffset())
		a.line += strings.Count(text[start:end], "\n")
		if start = end; string(value) != "null" {
			a.starts = append(a.starts, a.line-strings.Count(string(value), "\n"))
		}
	}
}

// readAfterJSON follows kubectl, which tries the rest as YAML unless it has read two JSON values.
func (a *auditor) readAfterJSON(rest string, values int) error {
	notJSON := explainJSON(rest, a.line)
	if values > 1 {
		return notJSON
	}
	skipped := restOfLine.FindString(rest)
	a.line += strings.Count(skipped, "\n")
	err := a.readYAML(rest[len(skipped):])
	if err != nil && !strings.Contains(rest, "\n---") {
		return notJSON
	}
	return err
}

func (a *auditor) readYAML(text string) error {
	first := a.line
	if last := len(text) - 1 - strings.LastIndexByte(text, '\n'); last > 0 && last%kubectlBuffer == 0 {
		return fmt.Errorf("kubectl would drop line %d, for its length; end the file with a newline", lineAt(text, len(text), first))
	}
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		section, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			if at := crowdedSeparator.FindStringIndex(text); at != nil {
				return fmt.Errorf("line %d has text after ---; put --- on a line of its own, ended by LF or CRLF", lineAt(text, at[0], first))
			}
			return err
		}
		if err := a.readSection(string(section)); err != nil {
			return err
		}
		// The reader keeps back the separator that ends a section.
		a.line += strings.Count(string(section), "\n") + 1
	}
}

// readSection reads the text between two separators, of which kubectl takes only the first document.
func (a *auditor) readSection(section string) error {
	var root yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(section))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return explainYAML(section, a.line, err)
	}
	if at := joinedMark.FindStringIndex(section); at != nil {
		return fmt.Errorf("line %d starts with the byte order mark of a file that was joined on; remove it", lineAt(section, at[1], a.line))
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		if at := documentEnd.FindStringIndex(section); at != nil {
			return fmt.Errorf("kubectl would drop what follows the ... on line %d; write --- between objects", lineAt(section, at[0], a.line))
		}
		return fmt.Errorf("kubectl would drop what follows the first value from line %d on; indent all of an object alike, and put --- between objects%s",
			a.line, pastedIn(section, a.line))
	}
	if value := root.Content[0]; value.ShortTag() != "!!null" {
		a.starts = append(a.starts, a.lineOf(value))
	}
	return a.check(&root, map[*yaml.Node]int{})
}

// check records in sizes how large each anchor is, with its own aliases expanded.
func (a *auditor) check(node *yaml.Node, sizes map[*yaml.Node]int) error {
	if node.Kind == yaml.AliasNode {
		if a.room -= sizes[node.Alias]; a.room < 0 {
			return fmt.Errorf("at line %d, aliases take it over the limit of %d MiB; %s", a.lineOf(node), maxFileBytes>>20, passLess)
		}
	}
	for _, child := range node.Content {
		if err := a.check(child, sizes); err != nil {
			return err
		}
	}
	if node.Anchor != "" {
		sizes[node] = sizeOf(node, sizes)
	}
	if node.Kind == yaml.MappingNode {
		return a.checkKeys(node)
	}
	return nil
}

func sizeOf(node *yaml.Node, sizes map[*yaml.Node]int) int {
	if size, known := sizes[node]; known {
		return size
	}
	size := bytesPerValue + len(node.Value) + sizes[node.Alias]
	for _, child := range node.Content {
		size += sizeOf(child, sizes)
	}
	return size
}

// checkKeys finds values that a later one would replace. A repeated key is most often a missing ---.
func (a *auditor) checkKeys(mapping *yaml.Node) error {
	seen := map[string]bool{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		switch {
		case key.ShortTag() == "!!merge":
			if lost, found := overridden(mapping.Content[i+1], seen); found {
				return fmt.Errorf("kubectl would let the << on line %d replace the key %.60q before it; put << first", a.lineOf(key), lost)
			}
		case key.Kind != yaml.ScalarNode:
		case seen[key.Value]:
			return fmt.Errorf("line %d repeats the key %.60q; remove one, or put --- between objects", a.lineOf(key), key.Value)
		default:
			seen[key.Value] = true
		}
	}
	return nil
}

// overridden returns a key that is both written and in a merged mapping, or in one of a list of them.
func overridden(merged *yaml.Node, written map[string]bool) (string, bool) {
	sources := []*yaml.Node{merged}
	if merged.Kind == yaml.SequenceNode {
		sources = merged.Content
	}
	for _, source := range sources {
		if source.Alias != nil {
			source = source.Alias
		}
		for i := 0; i < len(source.Content); i += 2 {
			if key := source.Content[i].Value; written[key] {
				return key, true
			}
		}
	}
	return "", false
}

func (a *auditor) lineOf(node *yaml.Node) int {
	return a.line + node.Line - 1
}
