package infra

import (
	"time"

	sfn "github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	tasks "github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctionstasks"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/sluice-data/sluice/internal/deployment"
)

// Both machines are one loop: a function writes a list of items to the work bucket, a Distributed
// Map runs them, and the function reads what they left there. A state holds only keys and counts,
// so no payload grows with the input. The handler package defines the payloads.

// addLoadMachine makes the machine that loads one file: advance, then work on each task.
func (p *Pipeline) addLoadMachine() {
	scope := constructs.NewConstruct(p.Construct, str("Load"))

	// A task that fails for good does not stop the Map. Its error is left for advance, which decides.
	// One that succeeds ends with its own empty answer, since each further state is billed.
	noted := endOfItem(scope, "Noted")
	noteError := p.invoke(scope, "NoteError", deployment.Work, sfn.JsonPath_DISCARD())
	noteError.AddCatch(noted, keepError())
	work := p.invoke(scope, "Work", deployment.Work, nil)
	work.AddCatch(noteError.Next(noted), keepError())

	advance := p.invoke(scope, "Advance", deployment.Advance, nil)
	fanOut := p.fanOut(scope, "EachTask", p.settings.Deploy.MaxConcurrency, work)
	decide := decision(scope, fanOut.Next(advance))

	giveUp := p.invoke(scope, "GiveUp", deployment.Advance, nil).Next(decide)
	advance.AddCatch(giveUp, keepError())
	fanOut.AddCatch(giveUp, keepError())

	p.LoadMachine = p.machine(scope, p.names.LoadMachine(), advance.Next(decide))
	for _, f := range []deployment.Function{deployment.Dispatch, deployment.Batch} {
		p.Functions[string(f)].AddEnvironment(str(deployment.EnvLoadMachine), p.LoadMachine.StateMachineArn(), nil)
	}
}

// addReprocessMachine makes the machine that lists the source and loads it in batches.
func (p *Pipeline) addReprocessMachine() {
	scope := constructs.NewConstruct(p.Construct, str("Reprocess"))

	batch := p.invoke(scope, "Batch", deployment.Batch, nil)
	pause := sfn.NewWait(scope, str("WaitForLargeFile"), &sfn.WaitProps{Time: sfn.WaitTime_SecondsPath(str("$.waitSeconds"))})
	ended := endOfItem(scope, "BatchEnded")
	batch.AddCatch(ended, keepError()) // list finds no result for the batch, and counts it as failed
	batches := batch.Next(sfn.NewChoice(scope, str("BatchStatus"), nil).
		When(statusIs(deployment.Waiting), pause.Next(batch), nil).
		When(statusIs(deployment.More), batch, nil).
		Otherwise(ended))

	list := p.invoke(scope, "List", deployment.List, nil)
	fanOut := p.fanOut(scope, "EachBatch", p.settings.fileConcurrency(), batches)
	p.ReprocessMachine = p.machine(scope, p.names.ReprocessMachine(),
		list.Next(decision(scope, fanOut.Next(list))))
}

func (p *Pipeline) machine(scope constructs.Construct, name string, loop sfn.IChainable) sfn.StateMachine {
	start := sfn.NewPass(scope, str("Start"), &sfn.PassProps{
		Parameters: &map[string]any{"run.$": "$$.Execution.Name", "request.$": "$"},
	})
	return sfn.NewStateMachine(scope, str("Machine"), &sfn.StateMachineProps{
		StateMachineName: str(name),
		DefinitionBody:   sfn.DefinitionBody_FromChainable(start.Next(loop)),
		Logs:             &sfn.LogOptions{Destination: p.machineLogs, Level: sfn.LogLevel_ERROR},
	})
}

// invoke calls a function with the state as its payload. Its answer becomes the next state, unless
// resultPath says otherwise.
func (p *Pipeline) invoke(scope constructs.Construct, id string, f deployment.Function, resultPath *string) tasks.LambdaInvoke {
	props := &tasks.LambdaInvokeProps{
		LambdaFunction:           p.Functions[string(f)],
		RetryOnServiceExceptions: jsii.Bool(false),
		ResultPath:               resultPath,
	}
	if resultPath == nil {
		props.OutputPath = str("$.Payload")
	}
	task := tasks.NewLambdaInvoke(scope, str(id), props)
	// The first retrier that matches decides. Being throttled means waiting for a free slot, which
	// can take long in a small account. Bad data is an answer, so it never gets here.
	task.AddRetry(retry(0, deployment.ErrorBadRequest))
	task.AddRetry(retry(200, "Lambda.TooManyRequestsException"))
	task.AddRetry(retry(6, "Lambda.ServiceException", "Lambda.AWSLambdaException", "Lambda.SdkClientException",
		"Lambda.ClientExecutionTimeoutException"))
	task.AddRetry(retry(1, "Sandbox.Timedout", "Lambda.Unknown", "Runtime.OutOfMemory", "Runtime.ExitError"))
	task.AddRetry(retry(2, "States.ALL"))
	return task
}

func retry(attempts int, errors ...string) *sfn.RetryProps {
	return &sfn.RetryProps{
		Errors:         jsii.Strings(errors...),
		MaxAttempts:    jsii.Number(attempts),
		Interval:       duration(2 * time.Second),
		MaxDelay:       duration(time.Minute),
		JitterStrategy: sfn.JitterType_FULL,
	}
}

func keepError() *sfn.CatchProps { return &sfn.CatchProps{ResultPath: str("$.error")} }

func (p *Pipeline) fanOut(scope constructs.Construct, id string, concurrency int, item sfn.IChainable) sfn.DistributedMap {
	fanOut := sfn.NewDistributedMap(scope, str(id), &sfn.DistributedMapProps{
		Label:            str(id),
		MapExecutionType: sfn.StateMachineType_STANDARD,
		MaxConcurrency:   jsii.Number(concurrency),
		ItemReader: sfn.NewS3JsonItemReader(&sfn.S3FileItemReaderProps{
			Bucket: p.WorkBucket,
			Key:    sfn.JsonPath_StringAt(str("$.items")),
		}),
		ResultPath: sfn.JsonPath_DISCARD(),
	})
	fanOut.ItemProcessor(item, nil)
	return fanOut
}

// endOfItem leaves the smallest output, because all of a Map's outputs share one payload.
func endOfItem(scope constructs.Construct, id string) sfn.Pass {
	return sfn.NewPass(scope, str(id), &sfn.PassProps{Result: sfn.Result_FromNumber(jsii.Number(1))})
}

func decision(scope constructs.Construct, more sfn.IChainable) sfn.Choice {
	failed := sfn.NewFail(scope, str("Failed"), &sfn.FailProps{
		Error:     str(deployment.ErrorFileFailed),
		CausePath: sfn.JsonPath_StringAt(str("$.error.Cause")),
	})
	return sfn.NewChoice(scope, str("Status"), nil).
		When(statusIs(deployment.More), more, nil).
		When(statusIs(deployment.Done), sfn.NewSucceed(scope, str("Done"), &sfn.SucceedProps{OutputPath: str("$.result")}), nil).
		Otherwise(failed)
}

func statusIs(status deployment.Status) sfn.Condition {
	return sfn.Condition_StringEquals(str("$.status"), str(string(status)))
}
