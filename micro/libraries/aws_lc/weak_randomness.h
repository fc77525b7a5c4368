// Included before each of AWS-LC's C files, since it has no hook for its randomness. A weak function is never
// inlined, so a program's own definition serves every caller. One that defines none gets AWS-LC's.
#pragma weak RAND_bytes
#pragma weak RAND_public_bytes
#pragma weak RAND_bytes_with_user_prediction_resistance
