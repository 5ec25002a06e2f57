package syntax

import "github.com/alecthomas/participle/v2/lexer"

// The grammar never backtracks: a branch that has taken one token is final. Where two branches
// start alike, a (?= ...) group looks a few tokens ahead.

type selectRule struct {
	Distinct *distinctRule `parser:"'SELECT' (@@ | 'ALL')?"`
	Items    []*itemRule   `parser:"@@ ((?! ',' 'FROM') ',' @@)* ','?"`
	Table    *nameRule     `parser:"'FROM' @@"`
	Path     []*stepRule   `parser:"@@*"`
	Alias    *nameRule     `parser:"('AS' @@ | @@)?"`
	Unnests  []*unnestRule `parser:"@@*"`
	Where    *orRule       `parser:"('WHERE' @@)?"`
	Group    *groupRule    `parser:"@@?"`
	Having   *orRule       `parser:"('HAVING' @@)?"`
	Order    *orderRule    `parser:"@@?"`
	Limits   []*limitRule  `parser:"@@* ';'?"`
}

type distinctRule struct {
	Pos  lexer.Position
	Word string `parser:"@'DISTINCT'"`
}

type nameRule struct {
	Pos  lexer.Position
	Text string `parser:"@(Word | Quoted)"`
}

type itemRule struct {
	Pos   lexer.Position
	Star  *starRule `parser:"(?= '*' | (Word | Quoted) '.' '*') @@"`
	Value *orRule   `parser:"| @@"`
	Alias string    `parser:"  ('AS' @(Word | Quoted | Keyword) | @(Word | Quoted))?"`
}

type starRule struct {
	Table   *nameRule      `parser:"(@@ '.')? '*'"`
	Exclude []*nameRule    `parser:"(('EXCLUDE' | 'EXCEPT') ('(' @@ (',' @@)* ')' | @@))?"`
	Replace []*replaceRule `parser:"('REPLACE' ('(' @@ (',' @@)* ')' | @@))?"`
}

type replaceRule struct {
	Value *orRule   `parser:"@@"`
	Name  *nameRule `parser:"'AS' @@"`
}

type stepRule struct {
	Pos      lexer.Position
	Wildcard bool   `parser:"'.' (@'*'"`
	Key      string `parser:"  | @(Word | Quoted | Keyword))"`
	Bracket  string `parser:"| '[' @('*' | Number | String) ']'"`
}

type unnestRule struct {
	List   *orRule   `parser:"('CROSS' 'JOIN' | ',') 'UNNEST' '(' @@ ')'"`
	Table  *nameRule `parser:"'AS'? @@"`
	Column *nameRule `parser:"('(' @@ ')')?"`
}

type groupRule struct {
	Pos  lexer.Position
	All  bool      `parser:"'GROUP' 'BY' (@'ALL'"`
	Keys []*orRule `parser:"  | @@ (',' @@)*)"`
}

type orderRule struct {
	Pos  lexer.Position
	Keys []*orderKeyRule `parser:"'ORDER' 'BY' @@ (',' @@)*"`
}

type orderKeyRule struct {
	Value      *orRule `parser:"('ALL' | @@)"`
	Descending bool    `parser:"('ASC' | @'DESC')?"`
	NullsFirst bool    `parser:"('NULLS' (@'FIRST' | 'LAST'))?"`
}

type limitRule struct {
	Pos    lexer.Position
	Offset bool   `parser:"('LIMIT' | @'OFFSET')"`
	Count  string `parser:"@Number"`
}

type orRule struct {
	Pos, EndPos lexer.Position
	Terms       []*andRule `parser:"@@ ('OR' @@)*"`
}

type andRule struct {
	Terms []*predicateRule `parser:"@@ ('AND' @@)*"`
}

type predicateRule struct {
	Pos   lexer.Position
	Nots  []string    `parser:"@'NOT'*"`
	Left  *sumRule    `parser:"@@"`
	Tests []*testRule `parser:"@@*"`
}

type testRule struct {
	Pos      lexer.Position
	Compare  string    `parser:"@('=' | '==' | '<>' | '!=' | '<' | '<=' | '>' | '>=')"`
	Right    *sumRule  `parser:"  @@"`
	IsNot    bool      `parser:"| 'IS' @'NOT'?"`
	Is       string    `parser:"  (@('NULL' | 'MISSING' | 'TRUE' | 'FALSE')"`
	Distinct *sumRule  `parser:"  | 'DISTINCT' 'FROM' @@)"`
	Not      bool      `parser:"| (?= 'NOT' | 'IN' | 'BETWEEN' | 'LIKE' | 'ILIKE') @'NOT'?"`
	In       []*orRule `parser:"  ('IN' ('(' @@ (',' @@)* ')' | '[' @@ (',' @@)* ']')"`
	Low      *sumRule  `parser:"  | 'BETWEEN' @@"`
	High     *sumRule  `parser:"    'AND' @@"`
	Like     string    `parser:"  | @('LIKE' | 'ILIKE')"`
	Pattern  *sumRule  `parser:"    @@"`
	Escape   *sumRule  `parser:"    ('ESCAPE' @@)?)"`
}

// sumRule is a flat run of binary operators; precedence sorts them out.
type sumRule struct {
	First *operandRule    `parser:"@@"`
	Rest  []*operatorRule `parser:"@@*"`
}

type operatorRule struct {
	Pos      lexer.Position
	Operator string       `parser:"@('+' | '-' | '*' | '/' | '//' | '%' | '^' | '**' | '||' | '->' | '->>')"`
	Operand  *operandRule `parser:"@@"`
}

type operandRule struct {
	Pos      lexer.Position
	Signs    []string      `parser:"@('-' | '+')*"`
	Primary  *primaryRule  `parser:"@@"`
	Suffixes []*suffixRule `parser:"@@*"`
}

type suffixRule struct {
	Pos    lexer.Position
	Member string    `parser:"'.' @(Word | Quoted | Keyword)"`
	Index  *orRule   `parser:"| '[' @@ ']'"`
	Type   *typeRule `parser:"| '::' @@"`
}

type typeRule struct {
	Name []string `parser:"(@'DOUBLE' 'PRECISION'? | @'TIMESTAMP' (('WITH' | 'WITHOUT') 'TIME' 'ZONE')? | @Word)"`
	Size []string `parser:"(@'(' @Number (@',' @Number)? @')')? ((?= '[' ']') @'[' @']')*"`
}

type primaryRule struct {
	Pos      lexer.Position
	Number   string        `parser:"@Number"`
	String   string        `parser:"| @String"`
	Ion      string        `parser:"| @Ion"`
	Constant string        `parser:"| @('NULL' | 'TRUE' | 'FALSE')"`
	Group    *orRule       `parser:"| '(' @@ ')'"`
	IsList   bool          `parser:"| @'['"`
	List     []*orRule     `parser:"  ((?! ']') @@ (',' @@)*)? ']'"`
	Case     *caseRule     `parser:"| @@"`
	Special  *specialRule  `parser:"| (?= ('CAST' | 'TRY_CAST' | 'EXTRACT' | 'TRIM' | 'POSITION') '(') @@"`
	Interval *intervalRule `parser:"| (?= 'INTERVAL' (String | Number | '(' | '-' Number Word)) @@"`
	Type     string        `parser:"| (?= ('DATE' | 'TIMESTAMP' | 'TIMESTAMPTZ' | 'JSON') String) @Word"`
	Typed    string        `parser:"  @String"`
	Call     *callRule     `parser:"| (?= Word '(') @@"`
	Name     string        `parser:"| @(Word | Quoted)"`
}

type caseRule struct {
	Subject  *orRule     `parser:"'CASE' ((?! 'WHEN') @@)?"`
	Branches []*whenRule `parser:"@@ @@*"`
	Else     *orRule     `parser:"('ELSE' @@)? 'END'"`
}

type whenRule struct {
	When *orRule `parser:"'WHEN' @@"`
	Then *orRule `parser:"'THEN' @@"`
}

type specialRule struct {
	Try      bool      `parser:"('CAST' | @'TRY_CAST') '('"`
	Cast     *orRule   `parser:"  @@"`
	Type     *typeRule `parser:"  'AS' @@ ')'"`
	Part     string    `parser:"| 'EXTRACT' '(' @(Word | String)"`
	Extract  *orRule   `parser:"  'FROM' @@ ')'"`
	Needle   *sumRule  `parser:"| 'POSITION' '(' @@"`
	Haystack *orRule   `parser:"  'IN' @@ ')'"`
	Side     string    `parser:"| 'TRIM' '(' @('LEADING' | 'TRAILING' | 'BOTH')?"`
	Trim     *orRule   `parser:"  ('FROM' @@ | @@"`
	TrimFrom *orRule   `parser:"    ('FROM' @@"`
	TrimSet  *orRule   `parser:"    | ',' @@)?) ')'"`
}

type intervalRule struct {
	Literal string  `parser:"'INTERVAL' (@(String | '-'? Number)"`
	Count   *orRule `parser:"  | '(' @@ ')')"`
	Unit    string  `parser:"@('YEAR' | 'YEARS' | 'QUARTER' | 'QUARTERS' | 'MONTH' | 'MONTHS' | 'WEEK' | 'WEEKS' | 'DAY' | 'DAYS' | 'HOUR' | 'HOURS' | 'MINUTE' | 'MINUTES' | 'SECOND' | 'SECONDS' | 'MILLISECOND' | 'MILLISECONDS' | 'MICROSECOND' | 'MICROSECONDS')?"`
}

type callRule struct {
	Name     string    `parser:"@Word '('"`
	Distinct bool      `parser:"(@'DISTINCT' | 'ALL')?"`
	Star     bool      `parser:"(@'*'"`
	Args     []*orRule `parser:"  | (?! ')') @@ (',' @@)*"`
	From     *orRule   `parser:"    ('FROM' @@)?"`
	For      *orRule   `parser:"    ('FOR' @@)?)? ')'"`
	Filter   *orRule   `parser:"((?= 'FILTER' '(') 'FILTER' '(' 'WHERE'? @@ ')')?"`
}
