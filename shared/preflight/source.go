package preflight

import (
	"context"
	"fmt"
	"io"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/s3"
)

func (p part) readSource(ctx context.Context, from store.Store) {
	source := &p.pipeline.Source
	var file store.Object
	err := job.CheckSourceExists(source.URL)
	if err == nil {
		for file, err = range job.ListSource(ctx, from, source, job.Selection{}, "") {
			if err != nil || file.Size > 0 {
				break
			}
		}
	}
	reading := p.onObjects(source.URL, getObject)
	if !p.tried(ctx, "list "+source.URL.String(), err, p.listing(source.URL), reading) {
		p.skip("read a file", "none could be listed")
		return
	}
	if file.Size == 0 {
		p.skip("read a file", "there is none yet")
		return
	}
	// A HEAD needs s3:GetObject but not the key, which tells the two denials apart: across accounts,
	// S3 gives no reason for either.
	var key string
	if bucket, ok := from.(*s3.Store); ok {
		key, err = bucket.KMSKeyOf(ctx, file.Key)
	}
	if err == nil && key == "" {
		err = readByte(ctx, from, file)
	}
	if p.tried(ctx, "read "+from.URL(file.Key), err, reading) && key != "" {
		p.decrypt(ctx, key, readByte(ctx, from, file))
	}
}

func (p part) decrypt(ctx context.Context, key string, err error) {
	var unnamed string
	if key != p.access.KMSKeyARN {
		unnamed = fmt.Sprintf("If this is a customer managed key, set source.kms_key_arn: %s, so that a deployment grants its use.\n", key)
	}
	what := "decrypt it with " + key
	if cause, denied := denial(err); denied && !p.pipeline.Source.Anonymous {
		p.fail(ctx, what, cause+"\n"+p.adviseKey(ctx, key)+unnamed)
	} else if err != nil {
		p.fail(ctx, what, err.Error())
	} else {
		p.report(Result{Passed, p.name, what, unnamed})
	}
}

func readByte(ctx context.Context, from store.Store, file store.Object) error {
	body, err := from.Read(ctx, file, 0, 1)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(io.Discard, body)
	return err
}
