package s3

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sluice-data/sluice/shared/store"
)

func (s *Store) get(ctx context.Context, key, byteRange, etag string) (*s3.GetObjectOutput, error) {
	return call(s, actionGet, key, func(c *s3.Client) (*s3.GetObjectOutput, error) {
		return c.GetObject(ctx, &s3.GetObjectInput{
			Bucket: &s.bucket, Key: &key, Range: optional(byteRange), IfMatch: quote(etag), RequestPayer: s.payer,
		})
	})
}

// Get reads a whole object, and starts again if the body breaks.
func (s *Store) Get(ctx context.Context, key string) ([]byte, string, error) {
	for attempt := 1; ; attempt++ {
		out, err := s.get(ctx, key, "", "")
		if isMissingKey(err) {
			return nil, "", s.failure(key, store.ErrNotFound)
		} else if err != nil {
			return nil, "", err
		}
		data, err := io.ReadAll(out.Body)
		_ = out.Body.Close()
		if err == nil {
			return data, unquote(out.ETag), nil
		}
		if err := s.waitToResume(ctx, key, attempt, err); err != nil {
			return nil, "", err
		}
	}
}

// waitToResume follows a broken body. It returns an error when it is time to give up.
func (s *Store) waitToResume(ctx context.Context, key string, attempt int, cause error) error {
	if attempt >= silentAttempts {
		return s.explain(actionGet, key, cause)
	}
	return pause(ctx, attempt)
}

// Read makes one ranged request, and after a broken or stalled body another for the rest.
func (s *Store) Read(ctx context.Context, object store.Object, start, end int64) (io.ReadCloser, error) {
	r := &reader{ctx: ctx, store: s, object: object, position: start, end: min(end, object.Size), body: http.NoBody}
	if r.position < r.end {
		if err := r.open(); err != nil {
			return nil, err
		}
	}
	return r, nil
}

type reader struct {
	ctx           context.Context
	store         *Store
	object        store.Object
	position, end int64
	body          io.ReadCloser
	err           error
}

func (r *reader) open() error {
	key := r.object.Key
	out, err := r.store.get(r.ctx, key, fmt.Sprintf("bytes=%d-%d", r.position, r.end-1), r.object.ETag)
	if status := statusOf(err); isMissingKey(err) || status == http.StatusPreconditionFailed || status == http.StatusRequestedRangeNotSatisfiable {
		return r.store.failure(key, store.ErrChanged)
	} else if err != nil {
		return err
	}
	// Some compatible servers ignore If-Match or Range.
	switch {
	case unquote(out.ETag) != r.object.ETag:
		err = store.ErrChanged
	case out.ContentLength != nil && *out.ContentLength != r.end-r.position:
		err = fmt.Errorf("asked for %d bytes and was sent %d: the server does not support ranged reads", r.end-r.position, aws.ToInt64(out.ContentLength))
	default:
		r.body = out.Body
		return nil
	}
	_ = out.Body.Close()
	return r.store.failure(key, err)
}

func (r *reader) Read(p []byte) (int, error) {
	if r.position >= r.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.end-r.position)]
	for attempt := 1; r.err == nil; attempt++ {
		n, err := r.body.Read(p)
		if n > 0 || err == nil { // an error that came with bytes comes again on the next read
			r.position += int64(n)
			return n, nil
		}
		_ = r.body.Close()
		if r.err = r.store.waitToResume(r.ctx, r.object.Key, attempt, err); r.err == nil {
			r.err = r.open()
		}
	}
	return 0, r.err
}

func (r *reader) Close() error {
	r.err = http.ErrBodyReadAfterClose
	return r.body.Close()
}
