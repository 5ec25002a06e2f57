#include "textflag.h"

// QUARTER adds 16 bytes to the union in V3, and leaves each that is in the set as its bit of V4.
#define QUARTER(bytes) \
	VORR  bytes, V3.B16, V3.B16;  \
	VCMEQ bytes, V0.B16, V5.B16;  \
	VCMEQ bytes, V1.B16, V6.B16;  \
	VCMEQ bytes, V2.B16, bytes;   \
	VORR  V5.B16, V6.B16, V5.B16; \
	VORR  V5.B16, bytes, bytes;   \
	VAND  V4.B16, bytes, bytes

// func vectorMasks(masks []uint64, text []byte, s *byteSet) (ascii bool)
TEXT ·vectorMasks(SB), NOSPLIT, $0-57
	MOVD  masks_base+0(FP), R0
	MOVD  masks_len+8(FP), R1
	MOVD  text_base+24(FP), R2
	MOVD  s+48(FP), R3
	VLD3R (R3), [V0.D2, V1.D2, V2.D2]
	VEOR  V3.B16, V3.B16, V3.B16
	MOVD  $0x8040201008040201, R4
	VDUP  R4, V4.D2

next:
	VLD1.P 64(R2), [V16.B16, V17.B16, V18.B16, V19.B16]
	QUARTER(V16.B16)
	QUARTER(V17.B16)
	QUARTER(V18.B16)
	QUARTER(V19.B16)

	// Three rounds of adding neighbours fold 64 bytes into 8.
	VADDP   V17.B16, V16.B16, V16.B16
	VADDP   V19.B16, V18.B16, V18.B16
	VADDP   V18.B16, V16.B16, V16.B16
	VADDP   V16.B16, V16.B16, V16.B16
	FMOVD.P F16, 8(R0)
	SUBS    $1, R1
	BNE     next

	VMOV V3.D[0], R4
	VMOV V3.D[1], R5
	ORR  R5, R4
	TST  $0x8080808080808080, R4
	CSET EQ, R4
	MOVB R4, ascii+56(FP)
	RET
