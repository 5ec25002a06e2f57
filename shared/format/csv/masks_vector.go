//go:build amd64 || arm64

package csv

// vectorMasks is portableMasks in SSE2 or NEON, which every such processor has.
//
//go:noescape
func vectorMasks(masks []uint64, text []byte, s *byteSet) (ascii bool)
