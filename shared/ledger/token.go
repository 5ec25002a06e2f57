package ledger

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"time"
)

// The contents of the state folder.
const (
	tableName     = "table.json"
	watermarkName = "watermark.json"
	entriesFolder = "entries/" // one for each source file
	openFolder    = "open/"    // empty markers that lead Tidy to the entries with work left
	listsFolder   = "lists/"   // file lists too long for an entry
	rejectsFolder = "rejects/"
	scratchFolder = "scratch/"
)

// sourceID stands for a source URL in names.
type sourceID string

func idOf(sourceURL string) sourceID {
	sum := sha256.Sum256([]byte(sourceURL))
	return sourceID(hex.EncodeToString(sum[:12]))
}

func (id sourceID) entryName() string { return entriesFolder + string(id) + ".json" }

// attempt is what a token spells. The name of everything that an attempt writes starts with its
// token, so the name alone tells whose it is and whether it can still be published.
type attempt struct {
	token   string
	source  sourceID
	counter int64
	began   time.Time
}

var tokenPattern = regexp.MustCompile(`^([0-9a-f]{24})-([0-9]{1,18})-([0-9a-f]{9})[0-9a-f]{11}`)

func newToken(source sourceID, counter int64) string {
	var random [6]byte
	rand.Read(random[:])
	return fmt.Sprintf("%s-%d-%09x%s", source, counter, max(time.Now().Unix(), 0), hex.EncodeToString(random[:])[1:])
}

// attemptOf finds the attempt that wrote a key. It reports false for somebody else's object.
func attemptOf(key string) (attempt, bool) {
	match := tokenPattern.FindStringSubmatch(path.Base(key))
	if match == nil {
		return attempt{}, false
	}
	counter, _ := strconv.ParseInt(match[2], 10, 64) // the pattern admits only numbers that fit
	seconds, _ := strconv.ParseInt(match[3], 16, 64)
	return attempt{token: match[0], source: sourceID(match[1]), counter: counter, began: time.Unix(seconds, 0)}, true
}

func markerName(token string) string  { return openFolder + token }
func rejectsName(token string) string { return rejectsFolder + token + ".jsonl.gz" }
