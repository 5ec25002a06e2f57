package syntax

import (
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

var precedence = map[string]int{"||": 1, "+": 2, "-": 2, "*": 3, "/": 3, "//": 3, "%": 3, "^": 4, "**": 4, "->": 5, "->>": 5}

func (l *lowering) node(p lexer.Position, kind Kind, text string, args ...*Node) *Node {
	if l.operations++; l.operations == maxOperations {
		l.fail(at(p).Errorf("the query has %d operations or more; IN takes a long list as one", maxOperations))
	}
	return &Node{Position: at(p), Kind: kind, Text: strings.ToLower(text), Args: args}
}

func (l *lowering) call(p lexer.Position, function string, args ...*Node) *Node {
	return l.node(p, Call, function, args...)
}

func literal(p lexer.Position, kind Kind, text string) *Node {
	return &Node{Position: at(p), Kind: kind, Text: text}
}

// list lowers the expressions that are present.
func (l *lowering) list(rules ...*orRule) []*Node {
	var nodes []*Node
	for _, r := range rules {
		if r != nil {
			nodes = append(nodes, l.or(r))
		}
	}
	return nodes
}

func (l *lowering) or(r *orRule) *Node {
	if r == nil {
		return nil
	}
	join := func(p lexer.Position, function string, terms []*Node) *Node {
		if len(terms) == 1 {
			return terms[0]
		}
		return l.call(p, function, terms...)
	}
	var alternatives []*Node
	for _, and := range r.Terms {
		var terms []*Node
		for _, predicate := range and.Terms {
			terms = append(terms, l.predicate(predicate))
		}
		alternatives = append(alternatives, join(and.Terms[0].Pos, "and", terms))
	}
	return join(r.Pos, "or", alternatives)
}

func (l *lowering) predicate(r *predicateRule) *Node {
	node := l.sum(r.Left)
	for _, test := range r.Tests {
		node = l.test(node, test)
		if test.Not || test.IsNot {
			node = l.call(test.Pos, "not", node)
		}
	}
	for range r.Nots {
		node = l.call(r.Pos, "not", node)
	}
	return node
}

func (l *lowering) test(left *Node, r *testRule) *Node {
	switch {
	case r.Compare != "":
		return l.call(r.Pos, r.Compare, left, l.sum(r.Right))
	case r.Is != "":
		return l.call(r.Pos, "is "+r.Is, left)
	case r.Distinct != nil:
		return l.call(r.Pos, "is distinct from", left, l.sum(r.Distinct))
	case r.In != nil:
		return l.call(r.Pos, "in", append([]*Node{left}, l.list(r.In...)...)...)
	case r.Low != nil:
		return l.call(r.Pos, "between", left, l.sum(r.Low), l.sum(r.High))
	case r.Escape != nil:
		return l.call(r.Pos, r.Like, left, l.sum(r.Pattern), l.sum(r.Escape))
	default:
		return l.call(r.Pos, r.Like, left, l.sum(r.Pattern))
	}
}

func (l *lowering) sum(r *sumRule) *Node {
	rest := r.Rest
	var climb func(left *Node, least int) *Node
	climb = func(left *Node, least int) *Node {
		for len(rest) > 0 && precedence[rest[0].Operator] >= least {
			next := rest[0]
			rest = rest[1:]
			left = l.call(next.Pos, next.Operator, left, climb(l.operand(next.Operand), precedence[next.Operator]+1))
		}
		return left
	}
	return climb(l.operand(r.First), 0)
}

func (l *lowering) operand(r *operandRule) *Node {
	node := l.primary(r.Primary)
	for _, suffix := range r.Suffixes {
		switch {
		case suffix.Index != nil:
			node = l.call(suffix.Pos, "[]", node, l.or(suffix.Index))
		case suffix.Type != nil:
			node = l.node(suffix.Pos, Cast, suffix.Type.text(), node)
		default:
			node = l.node(suffix.Pos, Member, "", node)
			node.Column++
			node.Text, node.Quoted = unquote(suffix.Member), suffix.Member[0] == '"'
		}
	}
	for _, sign := range slices.Backward(r.Signs) {
		if sign == "-" && node.Kind == Number && node.Text[0] != '-' {
			node = literal(r.Pos, Number, "-"+node.Text)
		} else {
			node = l.call(r.Pos, "unary "+sign, node)
		}
	}
	return node
}

func (t *typeRule) text() string { return strings.Join(slices.Concat(t.Name, t.Size), "") }

func (l *lowering) primary(r *primaryRule) *Node {
	switch {
	case r.Number != "":
		return literal(r.Pos, Number, r.Number)
	case r.String != "":
		return literal(r.Pos, String, unquote(r.String))
	case r.Ion != "":
		text := strings.Trim(r.Ion, "`")
		if text == "" || text[0] < '0' || text[0] > '9' {
			l.fail(at(r.Pos).Errorf(`backticks hold a timestamp; write a name as "%s"`, text))
		}
		return l.node(r.Pos, Cast, "timestamp", literal(r.Pos, String, text))
	case strings.EqualFold(r.Constant, "null"):
		return literal(r.Pos, Null, "")
	case r.Constant != "":
		return literal(r.Pos, Bool, strings.ToLower(r.Constant))
	case r.Group != nil:
		return l.or(r.Group)
	case r.IsList:
		return l.call(r.Pos, "list_value", l.list(r.List...)...)
	case r.Case != nil:
		return l.choice(r.Pos, r.Case)
	case r.Special != nil:
		return l.special(r.Pos, r.Special)
	case r.Interval != nil:
		return l.interval(r.Pos, r.Interval)
	case r.Type != "":
		return l.node(r.Pos, Cast, r.Type, literal(r.Pos, String, unquote(r.Typed)))
	case r.Call != nil:
		return l.function(r.Pos, r.Call)
	case strings.EqualFold(r.Name, "current_timestamp") || strings.EqualFold(r.Name, "current_date"):
		return l.call(r.Pos, r.Name)
	default:
		return name(r.Pos, r.Name)
	}
}

func (l *lowering) choice(p lexer.Position, r *caseRule) *Node {
	function, args := "case", l.list(r.Subject)
	if r.Subject != nil {
		function = "case of"
	}
	for _, branch := range r.Branches {
		args = append(args, l.list(branch.When, branch.Then)...)
	}
	return l.call(p, function, append(args, l.list(r.Else)...)...)
}

func (l *lowering) special(p lexer.Position, r *specialRule) *Node {
	switch {
	case r.Try:
		return l.node(p, TryCast, r.Type.text(), l.or(r.Cast))
	case r.Cast != nil:
		return l.node(p, Cast, r.Type.text(), l.or(r.Cast))
	case r.Extract != nil:
		return l.call(p, "date_part", literal(p, String, unquote(r.Part)), l.or(r.Extract))
	case r.Needle != nil:
		return l.call(p, "strpos", l.or(r.Haystack), l.sum(r.Needle))
	}
	function := map[string]string{"leading": "l", "trailing": "r"}[strings.ToLower(r.Side)] + "trim"
	return l.call(p, function, l.list(r.TrimFrom, r.Trim, r.TrimSet)...)
}

// interval yields a call with pairs of a count and a unit.
func (l *lowering) interval(p lexer.Position, r *intervalRule) *Node {
	if r.Count != nil {
		return l.call(p, "interval", l.or(r.Count), literal(p, String, r.Unit))
	}
	node := l.call(p, "interval")
	for _, word := range strings.Fields(unquote(r.Literal) + " " + r.Unit) {
		node.Args = append(node.Args, literal(p, String, word))
	}
	return node
}

func (l *lowering) function(p lexer.Position, r *callRule) *Node {
	node := l.call(p, r.Name, l.list(r.Args...)...)
	node.Distinct, node.Filter = r.Distinct, l.or(r.Filter)
	if r.Star && (node.Text != "count" || r.Distinct) {
		l.fail(at(p).Errorf("only COUNT(*) takes a star"))
	}
	if r.From != nil || r.For != nil {
		if node.Text != "substring" || len(node.Args) != 1 {
			l.fail(at(p).Errorf("FROM and FOR belong in SUBSTRING(text FROM start FOR length); is a ) missing?"))
		}
		if r.From == nil {
			node.Args = append(node.Args, literal(p, Number, "1"))
		}
		node.Args = append(node.Args, l.list(r.From, r.For)...)
	}
	// S3 Select writes the unit as a bare word, and its DATE_DIFF counts whole units.
	if (node.Text == "date_add" || node.Text == "date_diff") && len(node.Args) == 3 && node.Args[0].Kind == Name {
		node.Args[0].Kind = String
		if node.Text == "date_diff" {
			node.Text = "date_sub"
		}
	}
	return node
}
