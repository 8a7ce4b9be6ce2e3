//go:build !purego

#include "textflag.h"

// SPREAD fills a vector with the word in AX.
#define SPREAD(vector) \
	MOVQ       AX, vector; \
	PUNPCKLQDQ vector, vector

// QUARTER stores the 16 bits that say which bytes of text are the wanted one.
#define QUARTER(text, wanted, offset) \
	MOVO     text, X8;   \
	PCMPEQB  wanted, X8; \
	PMOVMSKB X8, AX;     \
	MOVW     AX, (offset)(DI)

#define BLOCK(wanted, offset) \
	QUARTER(X0, wanted, offset);   \
	QUARTER(X1, wanted, offset+2); \
	QUARTER(X2, wanted, offset+4); \
	QUARTER(X3, wanted, offset+6)

// func findMarksSSE2(out *marks, text *byte, blocks int, delimiters, quotes uint64)
TEXT ·findMarksSSE2(SB), NOSPLIT, $0-40
	MOVQ out+0(FP), DI
	MOVQ text+8(FP), SI
	MOVQ blocks+16(FP), CX
	MOVQ delimiters+24(FP), AX
	SPREAD(X4)
	MOVQ quotes+32(FP), AX
	SPREAD(X5)
	MOVQ $0x0a0a0a0a0a0a0a0a, AX
	SPREAD(X6)
	MOVQ $0x0d0d0d0d0d0d0d0d, AX
	SPREAD(X7)

next:
	MOVOU (SI), X0
	MOVOU 16(SI), X1
	MOVOU 32(SI), X2
	MOVOU 48(SI), X3
	BLOCK(X4, 0)
	BLOCK(X5, 8)
	BLOCK(X6, 16)
	BLOCK(X7, 24)
	ADDQ  $64, SI
	ADDQ  $32, DI
	DECQ  CX
	JNZ   next
	RET
