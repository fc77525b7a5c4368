// Runs `openssl speed` without the rest of the openssl program, which would need libssl and take minutes to
// build.
#include "apps.h"

BIO *bio_in, *bio_out, *bio_err;
char* default_config_file;

int speed_main(int argc, char** argv);

int main(int argc, char** argv) {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
  bio_out = BIO_new_fp(stdout, BIO_NOCLOSE);
  bio_err = BIO_new_fp(stderr, BIO_NOCLOSE);
  return speed_main(argc, argv);
}
