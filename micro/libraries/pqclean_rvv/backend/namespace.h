// PQClean puts a prefix, such as PQCLEAN_MLKEM768_CLEAN_, before each name. The recipe gives it.
#ifndef PQLAB_RVV_NAMESPACE_H
#define PQLAB_RVV_NAMESPACE_H

#define RVV_PASTE(a, b) a##b
#define RVV_JOIN(a, b) RVV_PASTE(a, b)
#define PQCLEAN(name) RVV_JOIN(PQCLEAN_PREFIX, name)

#endif
