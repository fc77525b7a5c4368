/* An OpenSSL provider of one KEM, "Toy", which has no security: both keys are the same random bytes, and the
 * ciphertext is the secret XOR the key. */
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/params.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kBytes = 24 };

static void* New(void* provider) { return calloc(1, kBytes); }
static int Has(const void* key, int selection) { return 1; }
static const OSSL_PARAM* NoParams(void) {
  static const OSSL_PARAM none[] = {OSSL_PARAM_END};
  return none;
}

static void* Generate(void* context) {
  unsigned char* key = New(NULL);
  if (getentropy(key, kBytes)) abort();
  return key;
}

static int Import(void* key, int selection, const OSSL_PARAM params[]) {
  if (params[0].data_size != kBytes) return 0;
  memcpy(key, params[0].data, kBytes);
  return 1;
}

static int GetParams(void* key, OSSL_PARAM params[]) {
  for (OSSL_PARAM* param = params; param->key; ++param) {
    if (param->data_type == OSSL_PARAM_OCTET_STRING) OSSL_PARAM_set_octet_string(param, key, kBytes);
  }
  return 1;
}

static int Init(void* context, void* key) { return memcpy(context, key, kBytes) != NULL; }

static int Decapsulate(unsigned char* key, unsigned char* out, size_t* length, const unsigned char* in,
                       size_t in_length) {
  if (in_length != kBytes) return 0;
  *length = kBytes;
  for (int i = 0; out && i < kBytes; ++i) out[i] = in[i] ^ key[i];
  return 1;
}

static int Encapsulate(unsigned char* key, unsigned char* out, size_t* length, unsigned char* secret,
                       size_t* secret_length) {
  *secret_length = kBytes;
  if (out) RAND_bytes(secret, kBytes);
  return Decapsulate(key, out, length, secret, kBytes);
}

#define ROW(id, function) {OSSL_FUNC_##id, (void (*)(void))function}

static const OSSL_DISPATCH kKeys[] = {
    ROW(KEYMGMT_NEW, New),
    ROW(KEYMGMT_FREE, free),
    ROW(KEYMGMT_HAS, Has),
    ROW(KEYMGMT_GEN_INIT, New),
    ROW(KEYMGMT_GEN, Generate),
    ROW(KEYMGMT_GEN_CLEANUP, free),
    ROW(KEYMGMT_IMPORT, Import),
    ROW(KEYMGMT_IMPORT_TYPES, NoParams),
    ROW(KEYMGMT_GET_PARAMS, GetParams),
    ROW(KEYMGMT_GETTABLE_PARAMS, NoParams),
    OSSL_DISPATCH_END,
};
static const OSSL_DISPATCH kKem[] = {
    ROW(KEM_NEWCTX, New),
    ROW(KEM_FREECTX, free),
    ROW(KEM_ENCAPSULATE_INIT, Init),
    ROW(KEM_ENCAPSULATE, Encapsulate),
    ROW(KEM_DECAPSULATE_INIT, Init),
    ROW(KEM_DECAPSULATE, Decapsulate),
    OSSL_DISPATCH_END,
};

static const OSSL_ALGORITHM* Query(void* provider, int operation, int* no_cache) {
  static const OSSL_ALGORITHM keys[] = {{"Toy", "provider=toy", kKeys}, {NULL}};
  static const OSSL_ALGORITHM kem[] = {{"Toy", "provider=toy", kKem}, {NULL}};
  *no_cache = 0;
  return operation == OSSL_OP_KEYMGMT ? keys : operation == OSSL_OP_KEM ? kem : NULL;
}

int OSSL_provider_init(const OSSL_CORE_HANDLE* core, const OSSL_DISPATCH* in, const OSSL_DISPATCH** out,
                       void** provider) {
  static const OSSL_DISPATCH functions[] = {ROW(PROVIDER_QUERY_OPERATION, Query), OSSL_DISPATCH_END};
  *out = functions;
  return 1;
}
