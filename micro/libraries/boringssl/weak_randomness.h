// Included before each of BoringSSL's files, since it has no hook for its randomness. All of it passes this
// function. A weak function is never inlined, so the adapter's own definition serves every caller.
#ifdef __cplusplus
namespace bssl {
enum class bcm_infallible_t;
__attribute__((weak)) bcm_infallible_t BCM_rand_bytes_with_additional_data(unsigned char*, __SIZE_TYPE__,
                                                                           const unsigned char*);
}  // namespace bssl
#endif
