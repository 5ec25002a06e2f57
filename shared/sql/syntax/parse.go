package syntax

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// Limits on a query.
const (
	maxBytes      = 256 << 10
	maxNesting    = 100
	maxOperations = 10_000
)

// keywords cannot name a column without quotes.
var keywords = strings.Fields(`ALL AND AS ASC BETWEEN BOTH CASE CROSS DESC DISTINCT ELSE END FALSE FOR FROM GROUP
	HAVING ILIKE IN IS JOIN LEADING LIKE LIMIT NOT NULL OFFSET OR ORDER SELECT THEN TRAILING TRUE UNION WHEN WHERE`)

var parser = sync.OnceValue(func() *participle.Parser[selectRule] {
	words := lexer.MustSimple([]lexer.SimpleRule{
		{Name: "space", Pattern: `[\s\x{A0}\x{FEFF}]+|--[^\n]*|/\*(?s:.*?)\*/`},
		{Name: "Word", Pattern: `[A-Za-z_\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}][\w$\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}]*`},
		{Name: "Number", Pattern: `(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\w*`},
		{Name: "String", Pattern: `'(?:[^']|'')*'`},
		{Name: "Quoted", Pattern: `"(?:[^"]|"")+"`},
		{Name: "Ion", Pattern: "`[^`]*`"},
		{Name: "Symbol", Pattern: `->>|->|::|<>|[<>!=]=|\|\||//|\*\*|/\*|.`},
		{Name: "Keyword", Pattern: `\n`}, // never reached: tokenize picks keywords out of the words
	})
	return participle.MustBuild[selectRule](participle.Lexer(words), participle.UseLookahead(0),
		participle.CaseInsensitive("Word", "Keyword"))
})

// Parse reads a query. Its error is an *Error.
func Parse(text string) (*Select, error) {
	start := Position{Line: 1, Column: 1}
	if len(text) > maxBytes {
		return nil, start.Errorf("the query is longer than %d KiB", maxBytes>>10)
	}
	if !utf8.ValidString(text) {
		return nil, start.Errorf("the query is not valid UTF-8")
	}
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	stream, err := lexer.Upgrade(&replay{tokens})
	if err != nil {
		return nil, err
	}
	rule, err := parser().ParseFromLexer(stream)
	if err != nil {
		return nil, explain(err, tokens)
	}
	l := lowering{text: text, tokens: tokens}
	query := l.query(rule)
	if l.err != nil {
		return nil, l.err
	}
	return query, nil
}

func at(p lexer.Position) Position { return Position{Line: max(p.Line, 1), Column: max(p.Column, 1)} }

// tokenize marks the keywords, and refuses deep nesting before the parser recurses into it.
func tokenize(text string) ([]lexer.Token, error) {
	definition := parser().Lexer()
	source, err := definition.Lex("", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	tokens, err := lexer.ConsumeAll(source)
	if err != nil {
		return nil, explain(err, nil)
	}
	word, keyword, depth := definition.Symbols()["Word"], definition.Symbols()["Keyword"], 0
	for i, token := range tokens {
		upper := strings.ToUpper(token.Value)
		if i > 0 && token.Type == word && (tokens[i-1].Value == "." || strings.EqualFold(tokens[i-1].Value, "AS")) {
			continue
		}
		if token.Type == word && slices.Contains(keywords, upper) {
			tokens[i].Type = keyword
		}
		switch upper {
		case "(", "[", "CASE":
			depth++
		case ")", "]", "END":
			depth--
		case "'", `"`, "`", "/*":
			return nil, at(token.Pos).Errorf("this %s is never closed", token.Value)
		}
		if depth > maxNesting {
			return nil, at(token.Pos).Errorf("the query nests more than %d deep", maxNesting)
		}
	}
	return tokens, nil
}

// replay is a lexer over tokens that end with EOF.
type replay struct{ tokens []lexer.Token }

func (r *replay) Next() (lexer.Token, error) {
	token := r.tokens[0]
	r.tokens = r.tokens[1:]
	return token, nil
}

// tokenAt finds the first token that starts at or after a position.
func tokenAt(tokens []lexer.Token, p lexer.Position) int {
	i, _ := slices.BinarySearchFunc(tokens, p.Offset, func(t lexer.Token, offset int) int { return t.Pos.Offset - offset })
	return i
}

// explain words a parser's error for users, who do not know the grammar's rules by name.
func explain(err error, tokens []lexer.Token) error {
	var failure participle.Error
	if !errors.As(err, &failure) {
		return err
	}
	place, i := at(failure.Position()), tokenAt(tokens, failure.Position())
	if i >= len(tokens) {
		return place.Errorf("%s", failure.Message())
	}
	token := tokens[i]
	has := func(word string) bool {
		return slices.ContainsFunc(tokens[:min(i+2, len(tokens))], func(t lexer.Token) bool { return strings.EqualFold(t.Value, word) })
	}
	found, upper := "unexpected "+token.Value, strings.ToUpper(token.Value)
	if token.EOF() {
		found = "the query ends too early"
	}
	_, expected, _ := strings.Cut(failure.Message(), `(expected "`)
	expected, _, _ = strings.Cut(expected, `"`)
	switch {
	case i == 0:
		return place.Errorf("a query starts with SELECT")
	case upper == "SELECT" || upper == "UNION":
		return place.Errorf("%s: subqueries and UNION are not supported", found)
	case upper == "OVER" || strings.EqualFold(tokens[i-1].Value, "OVER"):
		return place.Errorf("%s: window functions are not supported", found)
	case expected == "UNNEST" || has("JOIN") && !has("UNNEST"):
		return place.Errorf("%s: the only join is CROSS JOIN UNNEST(list) AS t(x)", found)
	case strings.ContainsAny(token.Value, "‘’“”"):
		return place.Errorf(`%s: write straight quotes, ' around text and " around a name`, found)
	case token.EOF() && expected == "FROM":
		return place.Errorf("%s: add FROM source", found)
	case expected != "" && (tokens[i-1].Value != "," || !slices.Contains(keywords, upper)):
		return place.Errorf("%s: expected %s", found, expected)
	case slices.Contains(keywords, upper):
		return place.Errorf(`%s: if it names a column, write "%s" in double quotes`, found, token.Value)
	default:
		return place.Errorf("%s", found)
	}
}
