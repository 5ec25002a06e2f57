//go:build !amd64 && !arm64

package csv

var vectorMasks = portableMasks
