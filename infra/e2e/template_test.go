package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// template is a synthesized stack.
type template struct {
	Resources map[string]resource
	Outputs   map[string]struct{ Value any }

	account string
	// deployed holds the values of the references that the stack outputs, by their JSON text.
	deployed map[string]string
}

type resource struct {
	Type       string
	Properties any
}

// properties are those of any resource that the tests look at.
type properties struct {
	FunctionName, RoleName, Bucket string
	Path                           string
	Code                           struct{ S3Key string }
	Timeout                        int
	Environment                    struct{ Variables map[string]string }
	Roles, Topics                  []string
	PolicyDocument, KeyPolicy      json.RawMessage
	AssumeRolePolicyDocument       json.RawMessage
	BucketName                     string
	NotificationConfiguration      struct {
		EventBridgeConfiguration struct{ EventBridgeEnabled bool }
	}
}

func templatePath(assembly, stack string) string {
	return filepath.Join(assembly, stack+".template.json")
}

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(data, into))
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // of plain data
	return string(text)
}

func readTemplate(t *testing.T, assembly, stack, account string, outputs map[string]string) *template {
	t.Helper()
	tp := &template{account: account, deployed: map[string]string{}}
	readJSON(t, templatePath(assembly, stack), tp)
	for name, output := range tp.Outputs {
		tp.deployed[asJSON(output.Value)] = outputs[name]
	}
	return tp
}

// all returns the resolved properties of the resources of one type, by logical ID.
func (tp *template) all(t *testing.T, kind string) map[string]properties {
	t.Helper()
	found := map[string]properties{}
	for id, r := range tp.Resources {
		if r.Type == kind {
			var p properties
			must(t, json.Unmarshal([]byte(asJSON(tp.resolve(r.Properties))), &p))
			found[id] = p
		}
	}
	return found
}

// output returns the resolved value of the output whose ID holds name.
func (tp *template) output(t *testing.T, name string) string {
	t.Helper()
	for id, output := range tp.Outputs {
		if strings.Contains(id, name) {
			return tp.resolve(output.Value).(string)
		}
	}
	t.Fatalf("no output %s", name)
	return ""
}

// resolve replaces Ref, Fn::GetAtt and Fn::Join with text.
func (tp *template) resolve(node any) any {
	switch node := node.(type) {
	case []any:
		resolved := slices.Clone(node)
		for i := range resolved {
			resolved[i] = tp.resolve(resolved[i])
		}
		return resolved
	case map[string]any:
		if id, ok := node["Ref"].(string); ok {
			return cmp.Or(tp.deployed[asJSON(node)], tp.reference(id))
		}
		if attribute, ok := node["Fn::GetAtt"].([]any); ok {
			return cmp.Or(tp.deployed[asJSON(node)], tp.arn(attribute[0].(string)))
		}
		if join, ok := node["Fn::Join"].([]any); ok {
			var parts []string
			for _, part := range tp.resolve(join[1]).([]any) {
				parts = append(parts, fmt.Sprint(part)) // other functions occur only in the state machines' policies
			}
			return strings.Join(parts, join[0].(string))
		}
		resolved := map[string]any{}
		for key, value := range node {
			resolved[key] = tp.resolve(value)
		}
		return resolved
	}
	return node
}

func (tp *template) reference(id string) string {
	named, _ := tp.Resources[id].Properties.(map[string]any)
	if name, ok := named["StateMachineName"].(string); ok {
		return "arn:aws:states:" + region + ":" + tp.account + ":stateMachine:" + name
	}
	if name, ok := named["BucketName"].(string); ok {
		return name
	}
	if id == "AWS::Partition" {
		return "aws"
	}
	return id
}

func (tp *template) arn(id string) string {
	if tp.Resources[id].Type == "AWS::S3::Bucket" {
		return "arn:aws:s3:::" + tp.resolve(map[string]any{"Ref": id}).(string)
	}
	service := strings.ToLower(strings.Split(tp.Resources[id].Type, "::")[1])
	return "arn:aws:" + service + ":" + region + ":" + tp.account + ":key/" + id
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
