package s3

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/shared/store"
)

// MaxUpload is a size that every upload may reach, with room to spare for a trailer.
const MaxUpload = 48 << 30

const (
	partSize      = 5 << 20 // the least that S3 takes
	largePartSize = 16 << 20
	// An upload with large parts sends partsInFlight at once. The others share at least as many.
	partsInFlight   = 2
	mostSharedParts = 16
	maxParts        = 10_000
	maxKeyBytes     = 1024
	// An object up to smallObject grows a buffer of its own instead of taking one of partSize.
	smallObject = 1 << 20
	// abortTimeout bounds the clean-up of an upload whose context may be over.
	abortTimeout = 5 * time.Second
)

// partBuffers holds spare buffers, by their size.
var partBuffers = map[int]*sync.Pool{partSize: {}, largePartSize: {}}

type upload struct {
	store  *Store
	key    string
	ctx    context.Context
	cancel context.CancelFunc

	part   int // the size of all parts but the last; some servers refuse unequal ones
	buffer []byte
	size   int64
	begun  func() error // starts the upload on S3, once
	id     string       // set by begun
	parts  []*store.Part
	ended  bool

	places  chan struct{} // one token for each part on its way
	sends   *errgroup.Group
	sendCtx context.Context // ends when a part fails
}

// UploadMemory is the part being filled. Those being sent are covered by Lend.
func (s *Store) UploadMemory() int64 { return partSize }

// Lend offers the store memory for its uploads, and returns how much it takes. That goes to parts
// on their way, and then to larger parts, since S3 bills for each. Call it before any upload.
func (s *Store) Lend(memory int64) (taken int64) {
	const largeUpload = (1 + partsInFlight) * largePartSize
	shared := min(max(memory/partSize, partsInFlight), mostSharedParts)
	large := max(memory-shared*partSize, 0) / largeUpload
	s.sharedParts, s.largeUploads = make(chan struct{}, shared), make(chan struct{}, large)
	return shared*partSize + large*largeUpload
}

// Create makes no request: an upload begins on S3 with its first part.
func (s *Store) Create(ctx context.Context, key string) (store.Upload, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(key) > maxKeyBytes {
		return nil, s.failure(key, fmt.Errorf("the key has %d bytes, and the limit is %d: partition by a shorter value", len(key), maxKeyBytes))
	}
	u := &upload{store: s, key: key, part: partSize, places: s.sharedParts}
	// Abort does not interrupt this request, since it needs the answer.
	u.begun = sync.OnceValue(func() error { return u.begin(ctx) })
	u.ctx, u.cancel = context.WithCancel(ctx)
	u.sends, u.sendCtx = errgroup.WithContext(u.ctx)
	return u, nil
}

func (u *upload) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) {
		if u.sendCtx.Err() != nil {
			return written, context.Cause(u.sendCtx)
		}
		if len(u.buffer) == u.part && !u.enlargeParts() {
			if err := u.sendPart(u.places); err != nil {
				return written, err
			}
		}
		n := min(len(p)-written, u.part-len(u.buffer))
		if small := u.buffer; cap(small) != u.part && u.size+int64(n) > smallObject {
			u.buffer = append(newBuffer(u.part), small...)
			recycle(small)
		}
		u.buffer = append(u.buffer, p[written:written+n]...)
		u.size += int64(n)
		written += n
	}
	return written, nil
}

// enlargeParts changes to large parts, if none is sent yet and the store has the memory.
func (u *upload) enlargeParts() bool {
	if u.size != partSize {
		return false
	}
	select {
	case u.store.largeUploads <- struct{}{}:
		u.part, u.places = largePartSize, make(chan struct{}, partsInFlight)
		return true
	default:
		return false
	}
}

// sendPart hands the buffer to the background, once one of the places is free.
func (u *upload) sendPart(places chan struct{}) error {
	if len(u.parts) == maxParts {
		return u.store.failure(u.key, fmt.Errorf("a file can have at most %d GiB: lower output.file_size", maxParts*int64(u.part)>>30))
	}
	select {
	case places <- struct{}{}:
	case <-u.sendCtx.Done():
		return context.Cause(u.sendCtx)
	}
	s, data, part := u.store, u.buffer, &store.Part{}
	u.buffer, u.parts = nil, append(u.parts, part)
	number := int32(len(u.parts))
	u.sends.Go(func() error {
		defer func() {
			recycle(data)
			<-places
		}()
		part.Checksum = s.crc(data)
		if err := u.begun(); err != nil {
			return err
		}
		out, err := call(s, actionPut, u.key, func(c *s3.Client) (*s3.UploadPartOutput, error) {
			return c.UploadPart(u.sendCtx, &s3.UploadPartInput{
				Bucket: &s.bucket, Key: &u.key, UploadId: &u.id, PartNumber: &number, Body: bytes.NewReader(data),
				ChecksumAlgorithm: s.checksum, ChecksumCRC32: optional(part.Checksum), RequestPayer: s.payer,
			}, unsignedPayload)
		})
		if isMissingKey(err) {
			return s.failure(u.key, store.ErrUploadGone)
		} else if err != nil {
			return err
		}
		part.ETag = unquote(out.ETag)
		return nil
	})
	return nil
}

func newBuffer(size int) []byte {
	if buffer, ok := partBuffers[size].Get().(*[]byte); ok {
		return (*buffer)[:0]
	}
	return make([]byte, 0, size)
}

func recycle(buffer []byte) {
	if pool, ok := partBuffers[cap(buffer)]; ok {
		pool.Put(&buffer)
	}
}

func (u *upload) begin(ctx context.Context) error {
	s := u.store
	out, err := call(s, actionPut, u.key, func(c *s3.Client) (*s3.CreateMultipartUploadOutput, error) {
		return c.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
			Bucket: &s.bucket, Key: &u.key, ChecksumAlgorithm: s.checksum,
			ServerSideEncryption: s.encryption, SSEKMSKeyId: optional(s.options.KMSKeyARN), RequestPayer: s.payer,
		})
	})
	if err != nil {
		return err
	}
	u.id = aws.ToString(out.UploadId)
	return nil
}

// flush sends the last part, which is empty only for an empty object, and waits for all.
func (u *upload) flush() (store.Staged, error) {
	// No other part takes over its memory, so it need not wait for a place.
	if err := u.sendPart(make(chan struct{}, 1)); err != nil {
		return store.Staged{}, err
	}
	if err := u.sends.Wait(); err != nil {
		return store.Staged{}, err
	}
	staged := store.Staged{Key: u.key, Size: u.size, Upload: u.id, Parts: make([]store.Part, len(u.parts))}
	for i, part := range u.parts {
		staged.Parts[i] = *part
	}
	return staged, nil
}

func (u *upload) Stage() (store.Staged, error) {
	staged, err := u.flush()
	u.end(err == nil)
	return staged, err
}

func (u *upload) Finish() (object store.Object, err error) {
	defer func() { u.end(err == nil) }()
	if len(u.parts) == 0 {
		etag, err := u.store.put(u.ctx, u.key, u.buffer, nil, nil)
		return describe(u.key, &u.size, aws.Time(time.Now()), &etag), err
	}
	staged, err := u.flush()
	if err == nil {
		err = u.store.complete(u.ctx, staged)
	}
	if err != nil {
		return store.Object{}, err
	}
	return u.store.Stat(u.ctx, u.key)
}

func (u *upload) Abort() { u.end(false) }

func (u *upload) end(keep bool) {
	if u.ended {
		return
	}
	u.ended = true
	u.cancel()
	_ = u.sends.Wait()
	recycle(u.buffer)
	u.buffer = nil
	if u.part == largePartSize {
		<-u.store.largeUploads
	}
	if !keep && u.id != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortTimeout)
		defer cancel()
		_ = u.store.Abort(ctx, store.Staged{Key: u.key, Upload: u.id}) // if it fails, Pending finds the upload
	}
}
