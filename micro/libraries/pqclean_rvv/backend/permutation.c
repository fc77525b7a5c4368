// PQClean's scalar Keccak-f[1600], as it is. It is private to its file, of which the linker drops the rest.
#include "fips202.c"

#ifdef PQLAB_KECCAK_INSTRUCTION
void vkeccak_model_rounds(uint64_t lanes[25]) { KeccakF1600_StatePermute(lanes); }
#else
void rvv_keccak_permute(uint64_t lanes[25]) { KeccakF1600_StatePermute(lanes); }
#endif
