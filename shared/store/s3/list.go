package s3

import (
	"context"
	"iter"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/sluice-data/sluice/shared/store"
)

// List fetches a page at a time, and leaves out folder markers.
func (s *Store) List(ctx context.Context, prefix, after string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		in := &s3.ListObjectsV2Input{
			Bucket: &s.bucket, Prefix: &prefix, StartAfter: optional(after), RequestPayer: s.payer,
			EncodingType: types.EncodingTypeUrl, // XML cannot carry every key
		}
		for {
			page, err := call(s, actionList, prefix, func(c *s3.Client) (*s3.ListObjectsV2Output, error) {
				return c.ListObjectsV2(ctx, in)
			})
			if err != nil {
				yield(store.Object{}, err)
				return
			}
			for _, item := range page.Contents {
				key := aws.ToString(item.Key)
				if page.EncodingType == types.EncodingTypeUrl {
					if key, err = url.QueryUnescape(key); err != nil {
						yield(store.Object{}, s.failure(prefix, err))
						return
					}
				}
				if !isFolderMarker(key, item.Size) && !yield(describe(key, item.Size, item.LastModified, item.ETag), nil) {
					return
				}
			}
			if !aws.ToBool(page.IsTruncated) {
				return
			}
			in.ContinuationToken = page.NextContinuationToken
		}
	}
}

// Pending lists multipart uploads, those of other programs too. An upload shows from its first
// part, or from Stage.
func (s *Store) Pending(ctx context.Context, prefix string) iter.Seq2[store.Pending, error] {
	return func(yield func(store.Pending, error) bool) {
		in := &s3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: &prefix, RequestPayer: s.payer}
		for {
			page, err := call(s, actionListUploads, prefix, func(c *s3.Client) (*s3.ListMultipartUploadsOutput, error) {
				return c.ListMultipartUploads(ctx, in)
			})
			if err != nil {
				yield(store.Pending{}, err)
				return
			}
			for _, item := range page.Uploads {
				staged := store.Staged{Key: aws.ToString(item.Key), Upload: aws.ToString(item.UploadId)}
				if !yield(store.Pending{Staged: staged, Started: aws.ToTime(item.Initiated).UTC()}, nil) {
					return
				}
			}
			if !aws.ToBool(page.IsTruncated) {
				return
			}
			in.KeyMarker, in.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
		}
	}
}
