// Package blueprint is what the stack gives its functions, without the CDK, so that the benchmark
// runs and prices them as they are deployed.
package blueprint

import (
	"path/filepath"
	"strconv"
	"time"

	"github.com/sluice-data/sluice/internal/deployment"
)

// DefaultSplitSize is the largest file that loads in one invocation, and the least size of a range.
const DefaultSplitSize = 256 << 20

// Timeout is how long a function may run.
func Timeout(f deployment.Function) time.Duration {
	if f == deployment.Dispatch {
		return 2 * time.Minute // short, because a retried event waits six times as long
	}
	return 15 * time.Minute
}

// The states that the load machine enters when nothing fails. A test holds them to its definition.
const (
	StatesPerLoad  = 4 // the start, the last advance, its choice and the end
	StatesPerRound = 3 // advance, its choice and the Map
	StatesPerTask  = 1
)

// Environment is the settings that every function gets.
type Environment struct {
	FileName          string
	Epoch             time.Time
	SplitSize         int64
	WorkBucket, Topic string
}

// Variables gives the settings by their names in the environment.
func (e Environment) Variables() map[string]string {
	return map[string]string{
		deployment.EnvFileName:   e.FileName,
		deployment.EnvEpoch:      e.Epoch.Format(time.RFC3339),
		deployment.EnvSplitSize:  strconv.FormatInt(e.SplitSize, 10),
		deployment.EnvWorkBucket: e.WorkBucket,
		deployment.EnvTopic:      e.Topic,
	}
}

// BuildArgs make the go command, run at the module's root, build every function into a folder.
func BuildArgs(into string) []string {
	return []string{"build", "-buildvcs=false", "-tags=lambda.norpc", "-ldflags=-s -w", "-o", into + string(filepath.Separator), "./functions/..."}
}
