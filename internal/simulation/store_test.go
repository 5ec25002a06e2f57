package simulation

import (
	"context"
	"io"
	"iter"

	"github.com/sluice-data/sluice/shared/store"
)

// faultyStore is one actor's way to a store. Each request, and each object of a batch, is a step.
type faultyStore struct {
	store.Store
	scheduler *scheduler
	actor     *actor
}

func (f faultyStore) do(op, key string, effect func() error) error {
	return f.scheduler.do(f.actor, op, key, effect)
}

// ask is do for a request with an answer, which is lost with the reply.
func ask[T any](f faultyStore, op, key string, request func() (T, error)) (T, error) {
	var answer, none T
	if err := f.do(op, key, func() (err error) { answer, err = request(); return err }); err != nil {
		return none, err
	}
	return answer, nil
}

func listed[T any](f faultyStore, op, prefix string, list iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		items, err := ask(f, op, prefix, func() ([]T, error) { return collect(list) })
		if err != nil {
			var none T
			yield(none, err)
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func collect[T any](list iter.Seq2[T, error]) (items []T, err error) {
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (f faultyStore) Stat(ctx context.Context, key string) (store.Object, error) {
	return ask(f, "stat", key, func() (store.Object, error) { return f.Store.Stat(ctx, key) })
}

func (f faultyStore) List(ctx context.Context, prefix, after string) iter.Seq2[store.Object, error] {
	return listed(f, "list", prefix, f.Store.List(ctx, prefix, after))
}

func (f faultyStore) Pending(ctx context.Context, prefix string) iter.Seq2[store.Pending, error] {
	return listed(f, "pending", prefix, f.Store.Pending(ctx, prefix))
}

func (f faultyStore) Read(ctx context.Context, object store.Object, start, end int64) (io.ReadCloser, error) {
	return ask(f, "read", object.Key, func() (io.ReadCloser, error) { return f.Store.Read(ctx, object, start, end) })
}

func (f faultyStore) Get(ctx context.Context, key string) ([]byte, string, error) {
	var etag string
	data, err := ask(f, "get", key, func() (data []byte, err error) {
		data, etag, err = f.Store.Get(ctx, key)
		return data, err
	})
	return data, etag, err
}

func (f faultyStore) Put(ctx context.Context, key string, data []byte) error {
	return f.do("put", key, func() error { return f.Store.Put(ctx, key, data) })
}

func (f faultyStore) Swap(ctx context.Context, key string, data []byte, etag string) (string, error) {
	return ask(f, "swap", key, func() (string, error) { return f.Store.Swap(ctx, key, data, etag) })
}

func (f faultyStore) each(ctx context.Context, op string, staged []store.Staged, request func(context.Context, ...store.Staged) error) error {
	for _, one := range staged {
		if err := f.do(op, one.Key, func() error { return request(ctx, one) }); err != nil {
			return err
		}
	}
	return nil
}

func (f faultyStore) Complete(ctx context.Context, staged ...store.Staged) error {
	return f.each(ctx, "complete", staged, f.Store.Complete)
}

func (f faultyStore) Abort(ctx context.Context, staged ...store.Staged) error {
	return f.each(ctx, "abort", staged, f.Store.Abort)
}

func (f faultyStore) Delete(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		if err := f.do("delete", key, func() error { return f.Store.Delete(ctx, key) }); err != nil {
			return err
		}
	}
	return nil
}

func (f faultyStore) Create(ctx context.Context, key string) (store.Upload, error) {
	upload, err := ask(f, "create", key, func() (store.Upload, error) { return f.Store.Create(ctx, key) })
	if err != nil {
		return nil, err
	}
	return faultyUpload{upload, f, key}, nil
}

type faultyUpload struct {
	store.Upload
	through faultyStore
	key     string
}

func (u faultyUpload) Stage() (store.Staged, error) {
	return ask(u.through, "stage", u.key, u.Upload.Stage)
}

func (u faultyUpload) Finish() (store.Object, error) {
	return ask(u.through, "finish", u.key, u.Upload.Finish)
}

func (u faultyUpload) Abort() {
	_ = u.through.do("abort", u.key, func() error { u.Upload.Abort(); return nil })
}
