/* Sends a shared library's calls for the system's randomness to the driver's tape.
 *
 * Its file is measured as it is, so its symbols cannot be renamed. Instead, before main, this overwrites the
 * slots in which the loader left those functions' addresses. Other files still reach the real functions.
 * rerouted.inc has PQLAB_FILE(name) for each file, and PQLAB_FUNCTION(theirs, ours) for each function. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PQLAB_FILE(name)
#define PQLAB_FUNCTION(theirs, ours) void ours(void);
#include "rerouted.inc"
#undef PQLAB_FUNCTION

static void* Replacement(const char* function) {
#define PQLAB_FUNCTION(theirs, ours) \
  if (!strcmp(function, theirs)) return ours;
#include "rerouted.inc"
#undef PQLAB_FUNCTION
#undef PQLAB_FILE
  return NULL;
}

static int IsRerouted(const char* file) {
#define PQLAB_FUNCTION(theirs, ours)
#define PQLAB_FILE(name) \
  if (!strcmp(file, name)) return 1;
#include "rerouted.inc"
  return 0;
}

/* Whether a relocation of this type puts a whole address into its slot. */
static int IsAddress(unsigned type) {
#if defined(__x86_64__)
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
#elif defined(__aarch64__)
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
#else
  return type == R_RISCV_JUMP_SLOT || type == R_RISCV_64;
#endif
}

/* An entry of the file's dynamic section, or 0. */
static Elf64_Xword Entry(const struct link_map* file, Elf64_Sxword tag) {
  const Elf64_Dyn* entry = file->l_ld;
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has made such an entry an address, except on RISC-V, where it stays an offset. */
static const void* Table(const struct link_map* file, Elf64_Sxword tag) {
  const Elf64_Addr place = Entry(file, tag);
  return (const void*)(place < file->l_addr ? file->l_addr + place : place);
}

static void Reroute(const struct link_map* file, Elf64_Sxword table_tag, Elf64_Sxword size_tag) {
  const Elf64_Sym* symbols = Table(file, DT_SYMTAB);
  const char* names = Table(file, DT_STRTAB);
  const Elf64_Rela* relocations = Table(file, table_tag);
  const size_t page = sysconf(_SC_PAGESIZE);
  for (size_t i = 0; i < Entry(file, size_tag) / sizeof(Elf64_Rela); ++i) {
    const Elf64_Sym* symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
    if (!IsAddress(ELF64_R_TYPE(relocations[i].r_info)) || symbol->st_shndx != SHN_UNDEF) continue;
    void* ours = Replacement(names + symbol->st_name);
    if (!ours) continue;
    const Elf64_Addr slot = file->l_addr + relocations[i].r_offset;
    if (mprotect((void*)(slot / page * page), page, PROT_READ | PROT_WRITE) != 0) {
      perror(file->l_name);
      exit(1);
    }
    *(void**)slot = ours;
  }
}

__attribute__((constructor)) static void RerouteAll(void) {
  const struct link_map* file = NULL;
  dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &file);
  for (; file; file = file->l_next) {
    if (!IsRerouted(basename(file->l_name))) continue;
    Reroute(file, DT_RELA, DT_RELASZ);
    Reroute(file, DT_JMPREL, DT_PLTRELSZ);
  }
}
