package spec

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// document returns the root of the file's one YAML document.
func (o *origin) document(data []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, o.errorAt(0, "the file is empty; it needs source.url and output.url, and `sluice init URL` writes one")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, o.syntaxError(err)
		case isBlank(document.Content[0]):
		case root != nil:
			return nil, o.errorAt(document.Line, "a second YAML document starts here; a file holds one pipeline")
		default:
			root = document.Content[0]
		}
	}
}

func (o *origin) syntaxError(err error) error {
	line, message := 0, err.Error()
	if match := yamlError.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = match[2]
	}
	return o.errorAt(line, "not valid YAML: %s; indent with spaces, and put 'single quotes' around a value that starts with a sign such as %% * , or holds \\ or \": \"", message)
}

func isBlank(node *yaml.Node) bool { return node.ShortTag() == "!!null" && node.Value == "" }

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

type pair struct {
	name  string
	line  int
	value *yaml.Node
}

var decimalHead, decimalTail = regexp.MustCompile(`^\w+ *\( *\d+$`), regexp.MustCompile(`^\d+ *\)$`)

// pairs lists a mapping in order, with what << merges into it at the end.
func (o *origin) pairs(key string, node *yaml.Node) ([]pair, error) {
	if node.ShortTag() == "!!null" {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, o.errorf(key, "expected indented `name: value` lines")
	}
	var own, merged []pair
	seen := map[string]int{}
	for entry := range slices.Chunk(node.Content, 2) {
		name, value := unalias(entry[0]), unalias(entry[1])
		switch {
		case name.ShortTag() == "!!merge":
			if value.Kind != yaml.MappingNode || value.Line >= node.Line || seen["<<"] > 0 {
				return nil, o.errorAt(name.Line, "<< takes the alias of one earlier mapping")
			}
			more, err := o.pairs(key, value)
			if err != nil {
				return nil, err
			}
			merged, seen["<<"] = more, name.Line
		case len(own) > 0 && isBlank(value) && decimalTail.MatchString(name.Value) && decimalHead.MatchString(own[len(own)-1].value.Value):
			// Between braces, YAML cuts decimal(10,2) at its comma.
			last := &own[len(own)-1]
			last.value = &yaml.Node{Kind: yaml.ScalarNode, Line: last.line, Value: last.value.Value + "," + name.Value}
		case seen[name.Value] > 0:
			return nil, o.errorAt(name.Line, "%q is already set on line %d; keep one", name.Value, seen[name.Value])
		default:
			seen[name.Value] = name.Line
			own = append(own, pair{name.Value, name.Line, value})
		}
	}
	return append(own, slices.DeleteFunc(merged, func(p pair) bool { return seen[p.name] > 0 })...), nil
}

// scalar returns a value as it was typed: 007, no and NULL stay text.
func (o *origin) scalar(key string, node *yaml.Node) (string, error) {
	switch {
	case node.Kind != yaml.ScalarNode:
		return "", o.errorf(key, "expected one value; put 'quotes' around text that starts with [ or {")
	case node.Value == "" && node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0:
		return "", o.errorf(key, "has no value; give one or remove the key, and put 'quotes' around a sign such as | or #")
	case node.Value == Undecided:
		return "", o.errorf(key, "is still undecided; replace %s with the right value%s", Undecided, o.choices(node.Line))
	}
	return node.Value, nil
}

// choices repeats the comment beside an undecided value, which lists the candidates.
func (o *origin) choices(line int) string {
	if line <= len(o.text) {
		_, rest, _ := strings.Cut(o.text[line-1], Undecided)
		if _, comment, ok := strings.Cut(rest, "#"); ok {
			return " (" + strings.TrimSpace(comment) + ")"
		}
	}
	return ""
}

// list takes one value for a list of one.
func (o *origin) list(key string, node *yaml.Node) ([]string, error) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var texts []string
	for _, item := range items {
		text, err := o.scalar(key, unalias(item))
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}
