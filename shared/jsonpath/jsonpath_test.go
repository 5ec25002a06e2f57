package jsonpath

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestFind(t *testing.T) {
	const doc = ` {"A":1, "a" : {"b":[10, {"c":"x"}], "odd.key":null, "it's":2}, " Caf\u00e9 ":3, "$id":4}`
	for text, want := range map[string]string{
		"A": "1", "a.b[0]": "10", "$.a.B[1].c": `"x"`, `a."odd.key"`: "null", `a['odd.key']`: "null",
		`["a"]['it''s']`: "2", "café": "3", "$id": "4", "$": doc,
		`"café"`: "", "a.b[2]": "", "a.b.c": "", "A[0]": "", "a.b[*]": "", "a.*": "", "z": "",
	} {
		path, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, found := path.Find(doc); got != want || found != (want != "") {
			t.Errorf("%s: got %q, %v; want %q", text, got, found, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{"", "a.", "a..b", "a[", "a[1", "a[-1]", "a[x]", `a."b`, `"a"b`, "a[0]b"} {
		if path, err := Parse(text); err == nil {
			t.Errorf("%q parsed as %v", text, path)
		}
	}
}

func TestNestingLimit(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	if !Valid(nested(MaxNesting)) || Valid(nested(MaxNesting+1)) || Valid(nested(1<<20)) {
		t.Error("the limit is not MaxNesting")
	}
}

func FuzzAgainstLibraries(f *testing.F) {
	for _, seed := range []string{
		``, ` 1 `, `-`, `01`, `-0.1e+5`, `1.`, `1e`, `.5`, `tru`, `nullx`, `NaN`, `[]`, `[1,]`, `[ 1 , [2], {} ]`,
		`{"a":1,}`, `{"a" 1}`, `{1:2}`, `{"a" : "b c", "d":{"e":[null]}}`, `"\ud83d\ude00\n\u00E9\/"`, `"\ud83d"`,
		`"\ude00\ud83d"`, `"\ufffd"`, `"\x"`, `"\u12g4"`, "\"a\tb\"", "\"\xff\"", `"a long one, é ! # [ ] \" \\"`, `"open`,
		`{"a]":["}\\", "\"[", "|~_^ ¢"],"long enough":{"x":"y"}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Count(text, "[")+strings.Count(text, "{") > MaxNesting {
			t.Skip()
		}
		compact, unquoted := AppendCompact(nil, text), Unquote(strings.TrimSpace(text))
		elements := slices.Collect(Elements(text))
		members := map[string]string{}
		for key, value := range Members(text) {
			members[Unquote(key)] = value
		}
		valid := jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true))
		if Valid(text) != valid {
			t.Fatalf("Valid(%q) is not %v", text, valid)
		}
		if !valid {
			return
		}
		var want bytes.Buffer
		if err := json.Compact(&want, []byte(text)); err != nil || !bytes.Equal(compact, want.Bytes()) {
			t.Errorf("compact: %q, want %q (%v)", compact, want.Bytes(), err)
		}
		if s := (Scanner{Text: string(compact) + `,"]}`}); compact[0]|0x20 == '{' && s.Balance(0) != len(compact) {
			t.Errorf("balance: %d, want %d", s.Balance(0), len(compact))
		}
		var str string
		if compact[0] == '"' && (json.Unmarshal(compact, &str) != nil || str != unquoted) {
			t.Errorf("unquoted: %q, want %q", unquoted, str)
		}
		var array []json.RawMessage
		_ = json.Unmarshal([]byte(text), &array) // stays empty for other values
		if !slices.EqualFunc(elements, array, func(a string, b json.RawMessage) bool { return a == string(b) }) {
			t.Errorf("elements: %q, want %q", elements, array)
		}
		var object map[string]json.RawMessage
		_ = json.Unmarshal([]byte(text), &object)
		for key, value := range object {
			if members[key] != string(value) || len(members) != len(object) {
				t.Errorf("members: %q, want %q", members, object)
			}
		}
	})
}
