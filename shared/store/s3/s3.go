// Package s3 is the store on one bucket of Amazon S3 or of a compatible server.
package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/shared/store"
)

// parallelRequests is how many objects Complete, Abort and Delete work on at once.
const parallelRequests = 32

// Store is a bucket as a store.Store.
type Store struct {
	bucket  string
	options Options
	client  atomic.Pointer[s3.Client] // replaced when the bucket turns out to be in another region

	payer      types.RequestPayer
	encryption types.ServerSideEncryption
	checksum   types.ChecksumAlgorithm

	sharedParts  chan struct{} // one token for each small part on its way
	largeUploads chan struct{} // one token for each upload with large parts
}

var _ store.Store = (*Store)(nil)

// New returns the store for a bucket. It makes no request.
func New(ctx context.Context, bucket string, o Options) (*Store, error) {
	if o.Anonymous && o.RequesterPays {
		return nil, errors.New("a Requester Pays bucket cannot be read anonymously: remove anonymous or requester_pays")
	}
	cfg, err := LoadConfig(ctx, o)
	if err != nil {
		return nil, err
	}
	s := &Store{bucket: bucket, options: o}
	s.Lend(0)
	if o.RequesterPays {
		s.payer = types.RequestPayerRequester
	}
	if o.KMSKeyARN != "" {
		s.encryption = types.ServerSideEncryptionAwsKms
	}
	if cfg.RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired {
		s.checksum = types.ChecksumAlgorithmCrc32
	}
	s.client.Store(s3.NewFromConfig(cfg, func(client *s3.Options) {
		client.UsePathStyle = client.BaseEndpoint != nil
		// S3 has no checksum for a range, and some servers send the whole object's.
		client.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}))
	return s, nil
}

// call makes a request, and once more if the answer says that the bucket is in another region.
// Unlike asking for the region first, that costs no permission and usually no time.
func call[Output any](s *Store, action, key string, request func(*s3.Client) (*Output, error)) (*Output, error) {
	client := s.client.Load()
	out, err := request(client)
	if err == nil {
		return out, nil
	}
	if region := regionOf(err); region != "" && region != client.Options().Region {
		client = s3.New(client.Options(), func(o *s3.Options) { o.Region = region })
		s.client.Store(client)
		if out, err = request(client); err == nil {
			return out, nil
		}
	}
	return nil, s.explain(action, key, err)
}

// inParallel calls do for each item, and stops at the first error.
func inParallel[Item any](ctx context.Context, items []Item, do func(context.Context, Item) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}

// URL returns s3://bucket/key.
func (s *Store) URL(key string) string { return store.Location{Bucket: s.bucket, Key: key}.String() }

func (s *Store) failure(key string, kind error) error { return fmt.Errorf("%s: %w", s.URL(key), kind) }

// Stat describes an object. Its ETag has no quotes, as in S3's events.
func (s *Store) Stat(ctx context.Context, key string) (store.Object, error) {
	if key == "" {
		return store.Object{}, s.failure(key, store.ErrNotFound)
	}
	out, err := call(s, actionGet, key, func(c *s3.Client) (*s3.HeadObjectOutput, error) {
		return c.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.bucket, Key: &key, RequestPayer: s.payer})
	})
	switch status := statusOf(err); {
	case err == nil && isFolderMarker(key, out.ContentLength), status == http.StatusNotFound:
		return store.Object{}, s.failure(key, store.ErrNotFound)
	case err == nil:
		return describe(key, out.ContentLength, out.LastModified, out.ETag), nil
	case status == http.StatusForbidden || status == http.StatusBadRequest:
		// The answer to a HEAD has no body to give the reason in. The answer to a GET does.
		if out, reason := s.get(ctx, key, "bytes=0-0", ""); reason == nil {
			_ = out.Body.Close()
		} else if statusOf(reason) == status {
			err = reason
		}
	}
	return store.Object{}, err
}

func describe(key string, size *int64, modified *time.Time, etag *string) store.Object {
	// A HEAD gives whole seconds, and a listing must agree with it.
	return store.Object{Key: key, Size: aws.ToInt64(size), Modified: aws.ToTime(modified).UTC().Truncate(time.Second), ETag: unquote(etag)}
}

func isFolderMarker(key string, size *int64) bool {
	return strings.HasSuffix(key, "/") && aws.ToInt64(size) == 0
}

func unquote(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func quote(etag string) *string {
	if etag == "" {
		return nil
	}
	return aws.String(`"` + etag + `"`)
}

// Delete removes objects with a request each: those are free, and retried one by one.
func (s *Store) Delete(ctx context.Context, keys ...string) error {
	return inParallel(ctx, keys, func(ctx context.Context, key string) error {
		_, err := call(s, actionDelete, key, func(c *s3.Client) (*s3.DeleteObjectOutput, error) {
			return c.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: &key, RequestPayer: s.payer})
		})
		if isMissingKey(err) {
			return nil
		}
		return err
	})
}
