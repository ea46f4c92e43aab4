package preview

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	yamlLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// leftovers are what editors and web pages leave in YAML, which the parser cannot name.
	leftovers = []struct {
		sign *regexp.Regexp
		fix  string
	}{
		{regexp.MustCompile("(?m)^```"), "is a Markdown fence; remove it"},
		{regexp.MustCompile(`(?m)^\x{FEFF}`), "starts with the byte order mark of a file that was joined on; remove it"},
		{regexp.MustCompile(`\r[^\n]`), "has a carriage return alone; end lines with LF or CRLF"},
		{regexp.MustCompile(`(?m)^\t`), "is indented with a tab; use spaces"},
		{regexp.MustCompile(`(?m)^ *(\w+:)?\x{A0}`), "has a no-break space; use an ordinary one"},
	}
)

// explainYAML counts lines from the top of the file, in which a section starts at the given one.
func explainYAML(section string, first int, err error) error {
	line := 1
	if match := yamlLine.FindStringSubmatch(err.Error()); match != nil && match[1] != "" {
		line, _ = strconv.Atoi(match[1])
	}
	// For some faults the parser gives the line before.
	return fmt.Errorf("not valid YAML: near line %d: %s%s", first+line-1, yamlLine.ReplaceAllString(err.Error(), ""), pastedIn(section, first))
}

// pastedIn returns the end of a message that names a leftover, or nothing.
func pastedIn(section string, first int) string {
	for _, leftover := range leftovers {
		if at := leftover.sign.FindStringIndex(section); at != nil {
			return fmt.Sprintf("; line %d %s", lineAt(section, at[0], first), leftover.fix)
		}
	}
	return ""
}

func explainJSON(text string, line int) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line = lineAt(text, min(int(syntax.Offset), len(text)), line)
	}
	return fmt.Errorf("not valid JSON: line %d: %w", line, err)
}

func lineAt(text string, offset, first int) int {
	return first + strings.Count(text[:offset], "\n")
}
