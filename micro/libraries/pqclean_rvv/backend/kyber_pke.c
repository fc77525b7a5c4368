// PQClean's K-PKE, as it is. Its matrix sampler is in the same file, and is made weak so that ours wins.
#include "indcpa.h"
#include "namespace.h"

__attribute__((weak)) void PQCLEAN(gen_matrix)(polyvec* a, const uint8_t seed[KYBER_SYMBYTES],
                                               int transposed);

#include "indcpa.c"
