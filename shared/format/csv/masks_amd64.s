#include "textflag.h"

// QUARTER gives the mask of 16 bytes, and adds them to the union in X3.
#define QUARTER(offset, mask) \
	MOVOU    offset(SI), X4; \
	POR      X4, X3;         \
	MOVO     X4, X5;         \
	MOVO     X4, X6;         \
	PCMPEQB  X0, X4;         \
	PCMPEQB  X1, X5;         \
	PCMPEQB  X2, X6;         \
	POR      X5, X4;         \
	POR      X6, X4;         \
	PMOVMSKB X4, mask

// func vectorMasks(masks []uint64, text []byte, s *byteSet) (ascii bool)
TEXT ·vectorMasks(SB), NOSPLIT, $0-57
	MOVQ       masks_base+0(FP), DI
	MOVQ       masks_len+8(FP), CX
	MOVQ       text_base+24(FP), SI
	MOVQ       s+48(FP), AX
	MOVQ       0(AX), X0
	MOVQ       8(AX), X1
	MOVQ       16(AX), X2
	PUNPCKLQDQ X0, X0
	PUNPCKLQDQ X1, X1
	PUNPCKLQDQ X2, X2
	PXOR       X3, X3

next:
	QUARTER(0, AX)
	QUARTER(16, BX)
	QUARTER(32, DX)
	QUARTER(48, R8)
	MOVW AX, 0(DI)
	MOVW BX, 2(DI)
	MOVW DX, 4(DI)
	MOVW R8, 6(DI)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  next

	PMOVMSKB X3, AX
	TESTL    AX, AX
	SETEQ    ascii+56(FP)
	RET
