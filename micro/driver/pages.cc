#include "pages.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace pqlab {
namespace {

// Writing to a page of a private mapping makes the kernel copy it.
void CopyPages(uintptr_t start, uintptr_t end) {
  const uintptr_t page = sysconf(_SC_PAGESIZE), first = start / page * page;
  if (mprotect(reinterpret_cast<void*>(first), end - first, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return;
  for (uintptr_t at = first; at < end; at += page) {
    volatile char* byte = reinterpret_cast<char*>(at);
    *byte = *byte;
  }
  mprotect(reinterpret_cast<void*>(first), end - first, PROT_READ | PROT_EXEC);
}

int CopyCodeOf(dl_phdr_info* file, size_t, void*) {
  if (file->dlpi_addr != 0 && file->dlpi_addr == getauxval(AT_SYSINFO_EHDR)) return 0;  // the kernel's vDSO
  for (int index = 0; index < file->dlpi_phnum; ++index) {
    const auto& segment = file->dlpi_phdr[index];
    const uintptr_t start = file->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_X))
      CopyPages(start, start + segment.p_filesz);
  }
  return 0;
}

}  // namespace

void MoveCodeToNewPages() { dl_iterate_phdr(CopyCodeOf, nullptr); }

}  // namespace pqlab
