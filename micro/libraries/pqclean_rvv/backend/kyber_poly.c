// The functions that PQClean's K-PKE calls, for one parameter set, in terms of the vector code.
//
// K-PKE only adds and reduces what is in the NTT domain, so it need not know that such a polynomial is split.
#include "indcpa.h"
#include "namespace.h"
#include "ring.h"

enum {
  K = KYBER_K,
  DU = KYBER_POLYVECCOMPRESSEDBYTES / K * 8 / N,
  DV = KYBER_POLYCOMPRESSEDBYTES * 8 / N,
};

void PQCLEAN(gen_matrix)(polyvec* a, const uint8_t seed[SEED_BYTES], int transposed) {
  rvv_sample_matrix((int16_t*)a, seed, K, transposed);
}

void PQCLEAN(poly_getnoise_eta1)(poly* r, const uint8_t seed[SEED_BYTES], uint8_t nonce) {
  rvv_sample_cbd(r->coeffs, seed, nonce, KYBER_ETA1);
}

void PQCLEAN(poly_getnoise_eta2)(poly* r, const uint8_t seed[SEED_BYTES], uint8_t nonce) {
  rvv_sample_cbd(r->coeffs, seed, nonce, KYBER_ETA2);
}

void PQCLEAN(poly_compress)(uint8_t* r, const poly* a) { rvv_compress(r, a->coeffs, DV); }
void PQCLEAN(poly_decompress)(poly* r, const uint8_t* a) { rvv_decompress(r->coeffs, a, DV); }
void PQCLEAN(poly_tomsg)(uint8_t* message, const poly* a) { rvv_compress(message, a->coeffs, 1); }
void PQCLEAN(poly_frommsg)(poly* r, const uint8_t* message) { rvv_decompress(r->coeffs, message, 1); }
void PQCLEAN(poly_invntt_tomont)(poly* r) { rvv_inverse_ntt(r->coeffs); }
void PQCLEAN(poly_tomont)(poly* r) { rvv_to_montgomery(r->coeffs); }
void PQCLEAN(poly_reduce)(poly* r) { rvv_barrett_reduce(r->coeffs); }
void PQCLEAN(poly_add)(poly* r, const poly* a, const poly* b) { rvv_add(r->coeffs, a->coeffs, b->coeffs); }
void PQCLEAN(poly_sub)(poly* r, const poly* a, const poly* b) {
  rvv_subtract(r->coeffs, a->coeffs, b->coeffs);
}

void PQCLEAN(polyvec_compress)(uint8_t* r, const polyvec* a) {
  for (int i = 0; i < K; ++i) rvv_compress(r + i * DU * N / 8, a->vec[i].coeffs, DU);
}

void PQCLEAN(polyvec_decompress)(polyvec* r, const uint8_t* a) {
  for (int i = 0; i < K; ++i) rvv_decompress(r->vec[i].coeffs, a + i * DU * N / 8, DU);
}

void PQCLEAN(polyvec_tobytes)(uint8_t* r, const polyvec* a) {
  for (int i = 0; i < K; ++i) rvv_encode_split(r + i * KYBER_POLYBYTES, a->vec[i].coeffs);
}

void PQCLEAN(polyvec_frombytes)(polyvec* r, const uint8_t* a) {
  for (int i = 0; i < K; ++i) rvv_decode_split(r->vec[i].coeffs, a + i * KYBER_POLYBYTES);
}

void PQCLEAN(polyvec_ntt)(polyvec* r) {
  for (int i = 0; i < K; ++i) rvv_ntt(r->vec[i].coeffs);
}

void PQCLEAN(polyvec_invntt_tomont)(polyvec* r) {
  for (int i = 0; i < K; ++i) rvv_inverse_ntt(r->vec[i].coeffs);
}

void PQCLEAN(polyvec_basemul_acc_montgomery)(poly* r, const polyvec* a, const polyvec* b) {
  rvv_basemul_sum(r->coeffs, (const int16_t*)a, (const int16_t*)b, K);
}

void PQCLEAN(polyvec_reduce)(polyvec* r) {
  for (int i = 0; i < K; ++i) rvv_barrett_reduce(r->vec[i].coeffs);
}

void PQCLEAN(polyvec_add)(polyvec* r, const polyvec* a, const polyvec* b) {
  for (int i = 0; i < K; ++i) rvv_add(r->vec[i].coeffs, a->vec[i].coeffs, b->vec[i].coeffs);
}
