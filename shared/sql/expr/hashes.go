package expr

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/value"
)

func addHashes(l library) {
	for names, write := range map[string]func(dst, data []byte) []byte{
		"md5": func(dst, data []byte) []byte {
			sum := md5.Sum(data)
			return hex.AppendEncode(dst, sum[:])
		},
		"sha1": func(dst, data []byte) []byte {
			sum := sha1.Sum(data)
			return hex.AppendEncode(dst, sum[:])
		},
		"sha256": func(dst, data []byte) []byte {
			sum := sha256.Sum256(data)
			return hex.AppendEncode(dst, sum[:])
		},
		"base64,to_base64": base64.StdEncoding.AppendEncode,
	} {
		l.add(names, 1, 1, overBytes(stringType, map1(texts, texts, func(c *call, s string) string { return c.keep(write(c.tail(), record.Bytes(s))) })))
	}
	l.add("hex,to_hex", 1, 1, func(name string, args []*Expr) (*Expr, error) {
		digits, err := overBytes(stringType, map1(texts, texts, func(c *call, s string) string {
			return c.keep(hex.AppendEncode(c.tail(), record.Bytes(s)))
		}))(name, []*Expr{args[0]})
		if err != nil {
			return nil, err
		}
		if args[0].is(record.Int) {
			digits = apply(name, stringType, strict, map1(ints, texts, func(c *call, n int64) string {
				return c.keep(strconv.AppendUint(c.tail(), uint64(n), 16))
			}), args[0])
		}
		return Call("upper", digits)
	})
	// The hash is of the values' text, so it stays the same when a column gets a type.
	l.add("hash", 1, many, func(name string, args []*Expr) (*Expr, error) {
		if err := coerceEach(args, stringType); err != nil {
			return nil, err
		}
		return apply(name, intType, nullAware, each(ints, func(c *call, row int) int64 {
			b := c.tail()
			for _, v := range c.args {
				b = value.AppendJSON(b, v, row)
			}
			return int64(xxhash.Sum64String(c.keep(b)) & math.MaxInt64)
		}), args...), nil
	})
}
