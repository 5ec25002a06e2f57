package job

import (
	"context"

	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/folder"
	"github.com/sluice-data/sluice/shared/store/s3"
)

// Stores are the three places that a pipeline touches.
type Stores struct{ Source, Table, State store.Store }

// Connect opens the stores that a pipeline's URLs name.
func Connect(ctx context.Context, p *spec.Pipeline) (s Stores, err error) {
	out := &p.Output
	open := func(at store.Location) (store.Store, error) {
		if at.IsS3() {
			return s3.New(ctx, at.Bucket, AWSOptions(out.Access))
		}
		// A file is staged on the file system that it will appear in.
		staging := out.StateURL
		if staging.IsS3() {
			parent, name := out.URL.Split()
			staging = parent.Join("_sluice", name)
		}
		return folder.New(staging.Join("staging").String()), nil
	}
	if s.Source, err = ConnectSource(ctx, &p.Source); err != nil {
		return s, err
	}
	if s.Table, err = open(out.URL); err != nil {
		return s, err
	}
	if s.State = s.Table; out.StateURL.Bucket != out.URL.Bucket {
		s.State, err = open(out.StateURL)
	}
	return s, err
}

// ConnectSource opens a source's store, for reading only.
func ConnectSource(ctx context.Context, source *spec.Source) (store.Store, error) {
	if !source.URL.IsS3() {
		return folder.New(""), nil
	}
	o := AWSOptions(source.Access)
	o.Anonymous, o.RequesterPays = source.Anonymous, source.RequesterPays
	return s3.New(ctx, source.URL.Bucket, o)
}

// AWSOptions says how to reach a bucket or a catalog.
func AWSOptions(a spec.Access) s3.Options {
	return s3.Options{RoleARN: a.RoleARN, ExternalID: a.ExternalID, Region: a.Region, KMSKeyARN: a.KMSKeyARN}
}
