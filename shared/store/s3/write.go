package s3

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/sluice-data/sluice/shared/store"
)

// unsignedPayload spares a SHA-256 of the body over plain HTTP, as the SDK does over HTTPS.
var unsignedPayload = s3.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)

// crc returns the checksum that S3 verifies a body against. Sent as a header, it saves the SDK's
// chunked encoding, which copies the body and which some compatible servers refuse.
func (s *Store) crc(data []byte) string {
	if s.checksum == "" {
		return ""
	}
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)))
}

func (s *Store) put(ctx context.Context, key string, data []byte, ifMatch, ifNoneMatch *string) (etag string, err error) {
	out, err := call(s, actionPut, key, func(c *s3.Client) (*s3.PutObjectOutput, error) {
		return c.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &s.bucket, Key: &key, Body: bytes.NewReader(data), IfMatch: ifMatch, IfNoneMatch: ifNoneMatch,
			ChecksumAlgorithm: s.checksum, ChecksumCRC32: optional(s.crc(data)),
			ServerSideEncryption: s.encryption, SSEKMSKeyId: optional(s.options.KMSKeyARN), RequestPayer: s.payer,
		}, unsignedPayload)
	})
	if err != nil {
		return "", err
	}
	return unquote(out.ETag), nil
}

// Put writes an object in one request.
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	_, err := s.put(ctx, key, data, nil, nil)
	return err
}

// Swap is a conditional PUT. When a reply is lost, the retry conflicts with the write itself.
func (s *Store) Swap(ctx context.Context, key string, data []byte, etag string) (string, error) {
	var ifNoneMatch *string
	if etag == "" {
		ifNoneMatch = aws.String("*")
	}
	newETag, err := s.put(ctx, key, data, quote(etag), ifNoneMatch)
	if isMissingKey(err) || statusOf(err) == http.StatusPreconditionFailed || codeOf(err) == "ConditionalRequestConflict" {
		return "", s.failure(key, store.ErrConflict)
	}
	return newETag, err
}

// Complete completes multipart uploads, several at once.
func (s *Store) Complete(ctx context.Context, staged ...store.Staged) error {
	return inParallel(ctx, staged, s.complete)
}

func (s *Store) complete(ctx context.Context, staged store.Staged) error {
	parts := make([]types.CompletedPart, len(staged.Parts))
	for i, part := range staged.Parts {
		parts[i] = types.CompletedPart{PartNumber: aws.Int32(int32(i + 1)), ETag: quote(part.ETag), ChecksumCRC32: optional(part.Checksum)}
	}
	_, err := call(s, actionPut, staged.Key, func(c *s3.Client) (*s3.CompleteMultipartUploadOutput, error) {
		return c.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &s.bucket, Key: &staged.Key, UploadId: &staged.Upload, RequestPayer: s.payer,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		})
	})
	if !isMissingKey(err) && codeOf(err) != "InvalidPart" {
		return err
	}
	// The upload was either completed or aborted, and only the object can tell which.
	object, err := s.Stat(ctx, staged.Key)
	if errors.Is(err, store.ErrNotFound) || err == nil && object.Size != staged.Size {
		return s.failure(staged.Key, store.ErrUploadGone)
	}
	return err
}

// Abort aborts multipart uploads, several at once.
func (s *Store) Abort(ctx context.Context, staged ...store.Staged) error {
	return inParallel(ctx, staged, func(ctx context.Context, staged store.Staged) error {
		_, err := call(s, actionAbort, staged.Key, func(c *s3.Client) (*s3.AbortMultipartUploadOutput, error) {
			return c.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{
				Bucket: &s.bucket, Key: &staged.Key, UploadId: &staged.Upload, RequestPayer: s.payer,
			})
		})
		if isMissingKey(err) {
			return nil
		}
		return err
	})
}
