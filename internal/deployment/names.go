// Package deployment is what the stack, its functions and the command must agree on: names,
// settings, and how a reprocessing run is asked for and answered. It does not import the CDK.
package deployment

import "regexp"

// Function is one of the stack's Lambda functions, and the name of its folder under functions/.
type Function string

// The functions.
const (
	Dispatch Function = "dispatch" // takes upload events
	Advance  Function = "advance"  // plans, verifies and commits a large file
	Work     Function = "work"     // reads one range or merges pieces
	List     Function = "list"     // lists the source for reprocessing and the sweep
	Batch    Function = "batch"    // loads one batch of listed files
)

// Functions lists every function.
var Functions = []Function{Dispatch, Advance, Work, List, Batch}

// Names gives the names of a pipeline's resources.
type Names struct{ Stack string }

var notInStackName = regexp.MustCompile(`[^A-Za-z0-9-]+`)

// NamesOf derives the names from the pipeline's name.
func NamesOf(pipeline string) Names {
	return Names{Stack: "Sluice-" + notInStackName.ReplaceAllString(pipeline, "-")}
}

// SourceStack is the stack for the source bucket's account and Region.
func (n Names) SourceStack() string { return n.Stack + "-Source" }

// OutputStack is the stack for the table's account.
func (n Names) OutputStack() string { return n.Stack + "-Output" }

// Function names a Lambda function.
func (n Names) Function(f Function) string { return n.Stack + "-" + string(f) }

// Role names a function's role. Roles are global, so the name carries the Region.
func (n Names) Role(f Function, region string) string {
	return n.Stack + "-" + region + "-" + string(f)
}

// LoadMachine names the state machine that loads one large file.
func (n Names) LoadMachine() string { return n.Stack + "-load" }

// ReprocessMachine names the state machine that takes a Request.
func (n Names) ReprocessMachine() string { return n.Stack + "-reprocess" }

// PipelineFile lies beside each function's executable, since a pipeline can exceed the 4 KB that
// Lambda allows for the environment.
const PipelineFile = "pipeline.yaml"

// The functions' environment variables.
const (
	EnvFileName    = "SLUICE_FILE_NAME"  // what the user calls the pipeline file, which gives its default name
	EnvEpoch       = "SLUICE_EPOCH"      // when the stack was synthesized, in RFC 3339
	EnvSplitSize   = "SLUICE_SPLIT_SIZE" // bytes in a range; a larger file goes to the state machine
	EnvWorkBucket  = "SLUICE_WORK_BUCKET"
	EnvTopic       = "SLUICE_TOPIC"
	EnvLoadMachine = "SLUICE_LOAD_MACHINE"
)

// The work bucket's keys. Everything under RunsPrefix expires.
const (
	RunsPrefix      = "runs/"
	LoadsPrefix     = RunsPrefix + "load/"
	ReprocessPrefix = RunsPrefix + "reprocess/"
	DeployedKey     = "first-deployed.json"
)

// The CloudWatch metrics, each with the pipeline's name as its one dimension.
const (
	MetricNamespace = "Sluice"
	MetricDimension = "Pipeline"

	MetricFilesPublished = "FilesPublished"
	MetricFilesFailed    = "FilesFailed"
	MetricRowsWritten    = "RowsWritten"
	MetricRowsRejected   = "RowsRejected"
	MetricSourceBytes    = "SourceBytes"
	MetricLag            = "LagSeconds"
)

// Status tells a state machine what follows a function's answer.
type Status string

// The statuses.
const (
	More    Status = "more"    // there is more to do
	Waiting Status = "waiting" // call again after a pause
	Done    Status = "done"
	Failed  Status = "failed"
)

// Error names that the state machines go by. Neither is retried.
const (
	ErrorFileFailed = "Sluice.FileFailed"
	ErrorBadRequest = "Sluice.BadRequest"
)
