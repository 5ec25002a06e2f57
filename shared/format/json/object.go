package json

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/shared/jsonpath"
)

// maxKnownBytes bounds what an object remembers, for data whose keys never repeat.
const maxKnownBytes = 4 << 20

// object matches the keys of the JSON objects at one place in the records to fields. Records tend
// to repeat their keys in order, so it predicts each key from the one before, and checks the
// prediction with one comparison.
type object struct {
	fields   []*field
	branches []*field            // the fields that are not leaves; nil until the first assign
	byName   map[string][]*field // by folded key
	declared bool                // a key that is exactly one column's fills no other
	keepsAll bool                // members lists those that no field takes, too
	rescues  bool                // a second value for a field is spare, and no clash

	first      key // its next is the prediction for the first key
	known      map[string]*key
	knownBytes int

	members []member // of the current record
	spare   []member // those that no field took
}

// key is one spelling of a key, with its punctuation.
type key struct {
	lead   string // all between the previous value and this one, such as `, "id": `, or `{"id":`
	next   *key   // what followed it last time
	only   *field // set if fields has just one
	keep   bool   // its member goes on the object's list
	spaced bool   // lead has white space between tokens
	fields []*field
	quoted string
	name   string
}

type member struct {
	key   *key
	value string
}

func newObject() *object { return &object{byName: map[string][]*field{}, known: map[string]*key{}} }

func fold(name string) string { return strings.ToLower(strings.ToUpper(strings.TrimSpace(name))) }

func (o *object) add(step jsonpath.Step) *field {
	name := fold(step.Key)
	alike := o.byName[name]
	f := findOrAdd(&alike, step)
	if len(alike) > len(o.byName[name]) {
		o.byName[name], o.fields = alike, append(o.fields, f)
	}
	return f
}

func (o *object) fieldsFor(name string) []*field {
	alike := o.byName[fold(name)]
	owned := o.declared && slices.ContainsFunc(alike, func(f *field) bool { return f.isColumn && f.step.Key == name })
	return slices.DeleteFunc(slices.Clone(alike), func(f *field) bool {
		return !f.step.Matches(name) || owned && f.isColumn && f.step.Key != name
	})
}

// scan checks the object at i, which is the depth'th open container, and lists its members.
func (o *object) scan(s *jsonpath.Scanner, i, depth int) int {
	if depth > jsonpath.MaxNesting {
		return s.Value(i, depth)
	}
	o.members = o.members[:0]
	for previous := &o.first; ; {
		k := previous.next
		if k != nil && strings.HasPrefix(s.Text[i:], k.lead) {
			s.Spaced = s.Spaced || k.spaced
			i = s.Space(i + len(k.lead))
		} else if s.At(i) == '}' {
			return i + 1
		} else if k, i = o.learn(s, i, previous); k == nil {
			return i
		}
		start := i
		switch c := s.At(i); {
		case c == '"':
			i = s.String(i)
		case c == '{' && k.only != nil && k.only.inner != nil:
			i = k.only.inner.scan(s, i, depth+1)
		default:
			i = s.Value(i, depth)
		}
		if i == jsonpath.Invalid {
			return i
		}
		if k.keep {
			o.members = append(o.members, member{k, s.Text[start:i]})
		}
		previous = k
	}
}

// learn scans a key that was not predicted, and returns it with the offset of its value. Without
// a key, the offset is the end of the object or Invalid.
func (o *object) learn(s *jsonpath.Scanner, start int, previous *key) (*key, int) {
	i := s.Space(start)
	switch {
	case previous == &o.first:
		if i = s.Space(i + 1); s.At(i) == '}' {
			return nil, i + 1
		}
	case s.At(i) == '}':
		return nil, i + 1
	case s.At(i) == ',':
		i = s.Space(i + 1)
	default:
		return nil, s.Fail(i)
	}
	quoted, value := s.Key(i)
	if value == jsonpath.Invalid {
		return nil, value
	}
	k := o.known[s.Text[start:value]]
	if k == nil {
		k = &key{lead: strings.Clone(s.Text[start:value])}
		k.quoted = k.lead[i-start:][:len(quoted)]
		k.name = jsonpath.Unquote(k.quoted)
		k.spaced = len(k.lead) > len(quoted)+len(",:")
		if k.fields = o.fieldsFor(k.name); len(k.fields) == 1 {
			k.only = k.fields[0]
		}
		k.keep = o.keepsAll || len(k.fields) > 0
		const overhead = 160
		if o.knownBytes += overhead + len(k.lead); o.knownBytes > maxKnownBytes {
			o.first.next, o.known, o.knownBytes = nil, map[string]*key{}, 0
		}
		o.known[k.lead] = k
	}
	previous.next = k
	return k, value
}

// assign gives every field below o its value from the members. The result is a key that gave a
// field a second value.
func (o *object) assign() (clash *key) {
	o.clear()
	simple := true
	for i, m := range o.members {
		if f := m.key.only; f != nil && f.value == "" {
			f.value, f.member = m.value, i
		} else if len(m.key.fields) == 0 {
			o.spare = append(o.spare, m)
		} else {
			simple = false
			clash = o.settle()
			break
		}
	}
	if o.branches == nil {
		o.branches = slices.DeleteFunc(append([]*field{}, o.fields...), (*field).isLeaf)
	}
	for _, f := range o.branches {
		if inside := f.fill(simple); clash == nil {
			clash = inside
		}
	}
	return clash
}

func (o *object) clear() {
	o.spare = o.spare[:0]
	for _, f := range o.fields {
		f.value = ""
	}
}

// settle assigns members that do not pair off with fields. The exact spelling wins, and leaves the
// other spellings spare. Nothing chooses between two values with an equal claim.
func (o *object) settle() (clash *key) {
	o.clear()
	for i, m := range o.members {
		for _, f := range m.key.fields {
			if f.value == "" || m.key.name == f.step.Key && o.members[f.member].key.name != f.step.Key {
				f.value, f.member = m.value, i
			}
		}
	}
	for _, m := range o.members {
		if slices.ContainsFunc(m.key.fields, func(f *field) bool { return o.took(f, m) }) {
			continue
		}
		o.spare = append(o.spare, m)
		for _, f := range m.key.fields {
			if winner := o.members[f.member].key.name; (winner == m.key.name || winner != f.step.Key) && !o.rescues {
				clash = m.key
			}
		}
	}
	return clash
}

// took reports whether m is the member that filled f, or a mere repeat of it.
func (o *object) took(f *field, m member) bool {
	return f.value == m.value && o.members[f.member].key.name == m.key.name
}
