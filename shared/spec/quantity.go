package spec

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes.
type Size int64

// ParseSize reads a positive size such as 4096, 128MiB or 1.5GB.
func ParseSize(text string) (Size, error) {
	n, err := humanize.ParseBytes(text)
	// The library drops commas, which would make 1,5GB ten times too large.
	if err != nil || n == 0 || n > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size; write it like 128MiB, 1.5GB or 4096", text)
	}
	return Size(n), nil
}

// Megabytes is memory as Lambda counts it, where an MB is 2^20 bytes.
type Megabytes int

var memoryPattern = regexp.MustCompile(`^(?i)(\d{1,6}(?:\.\d+)?) *(?:([MG])i?B?)?$`)

func parseMegabytes(text string) (Megabytes, error) {
	match := memoryPattern.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%q is not an amount of memory; write it like 1769 (MB) or 3GiB", text)
	}
	n, err := strconv.ParseFloat(match[1], 64)
	if strings.EqualFold(match[2], "G") {
		n *= 1024
	}
	return Megabytes(n), err
}

// Tolerance is how many bad records one source file may have: a count, or a share of those read.
type Tolerance struct {
	Count   int64  `json:"count,omitempty"`
	Percent string `json:"percent,omitempty"` // a decimal number, kept as text so that it stays exact
}

var percentPattern = regexp.MustCompile(`^(100(?:\.0+)?|\d?\d(?:\.\d+)?|\.\d+) *%$`)

func parseTolerance(text string) (Tolerance, error) {
	if match := percentPattern.FindStringSubmatch(text); match != nil {
		return Tolerance{Percent: match[1]}, nil
	}
	count, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	if err != nil || count < 0 {
		return Tolerance{}, fmt.Errorf(`%q is neither a count such as 10 nor a share such as "0.1%%", up to "100%%"`, text)
	}
	return Tolerance{Count: count}, nil
}

// Allows reports whether a file may load when rejected of its read records are bad.
func (t Tolerance) Allows(rejected, read int64) bool {
	percent, ok := new(big.Rat).SetString(t.Percent)
	if !ok {
		return rejected <= t.Count
	}
	return big.NewRat(rejected, 1).Cmp(percent.Mul(percent, big.NewRat(read, 100))) <= 0
}

// String spells the tolerance as a pipeline file does.
func (t Tolerance) String() string {
	if t.Percent != "" {
		return t.Percent + "%"
	}
	return strconv.FormatInt(t.Count, 10)
}
