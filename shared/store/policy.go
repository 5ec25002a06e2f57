package store

import "strings"

// policyText keeps a key from acting as a wildcard or a policy variable.
var policyText = strings.NewReplacer("*", "${*}", "?", "${?}", "$", "${$}")

// PolicyPatterns match, in an IAM policy, the location's key and what is inside it. Without a final
// slash it may be one file.
func (l Location) PolicyPatterns() []string {
	inside := policyText.Replace(l.Folder().Key) + "*"
	if l == l.Folder() {
		return []string{inside}
	}
	return []string{policyText.Replace(l.Key), inside}
}
