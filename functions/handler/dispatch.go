package handler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/sluice-data/sluice/functions/event"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
)

// Dispatch loads, or hands on, the files that an event names. Messages to be tried again are in
// the answer or, without a queue, an error. A file whose failure has been recorded is not one.
func (h *Handlers) Dispatch(ctx context.Context, payload json.RawMessage) (events.SQSEventResponse, error) {
	var answer events.SQSEventResponse
	for _, message := range event.Decode(payload) {
		err := message.Err
		for _, object := range message.Objects {
			err = errors.Join(err, h.dispatch(ctx, object))
		}
		if err == nil {
			continue
		}
		h.log.ErrorContext(ctx, "event not handled", "message_id", message.ID, "error", err)
		if message.ID == "" {
			return answer, err
		}
		answer.BatchItemFailures = append(answer.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: message.ID})
	}
	return answer, nil
}

func (h *Handlers) dispatch(ctx context.Context, object event.Object) error {
	if source := &h.settings.Pipeline.Source; object.Bucket != source.URL.Bucket || !source.Matches(object.Key) {
		h.log.InfoContext(ctx, "not a source file", "bucket", object.Bucket, "key", object.Key)
		return nil
	}
	request := LoadRequest{Key: object.Key, Want: job.Want{Event: true}}
	_, large, err := h.loadIfSmall(ctx, request)
	if large != nil {
		err = h.handOn(ctx, request, large.Claim)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", h.url(object.Key), err)
	}
	return nil
}

// handOn names the execution after the upload and the ledger's entry, so a duplicate event starts
// no second one, while any later attempt gets a name of its own.
func (h *Handlers) handOn(ctx context.Context, request LoadRequest, claim *ledger.Claim) error {
	name := executionName(claim.Source, claim.Object.ETag, claim.Object.Modified.String(), claim.Fingerprint, claim.ETag)
	_, err := h.startLoad(ctx, name, request)
	if _, duplicate := errors.AsType[*types.ExecutionAlreadyExists](err); duplicate {
		return nil
	}
	return err
}
