// The system's sources of randomness, served from the tape. The build renames a library's references to each
// function here, so the driver and the C library still reach the real ones.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bitset>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "randomness.h"

namespace pqlab {
namespace {

// A device is really opened, so that fstat and poll work on it. Only its reads are ours.
std::bitset<65536> random_devices;

bool IsRandomDevice(int descriptor) {
  return size_t(descriptor) < random_devices.size() && random_devices[descriptor];
}

int NoteDevice(int descriptor, const char* path) {
  if (size_t(descriptor) < random_devices.size()) {
    random_devices[descriptor] = !std::strcmp(path, "/dev/urandom") || !std::strcmp(path, "/dev/random");
  }
  return descriptor;
}

mode_t CreationMode(int flags, va_list rest) {
  const bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  return creates ? va_arg(rest, mode_t) : 0;
}

}  // namespace

extern "C" {

ssize_t pqlab_getrandom(void* output, size_t length, unsigned) {
  DrawAsSystem(output, length);
  return length;
}

int pqlab_getentropy(void* output, size_t length) {
  DrawAsSystem(output, length);
  return 0;
}

void pqlab_arc4random_buf(void* output, size_t length) { DrawAsSystem(output, length); }

long pqlab_syscall(long number, ...) {
  long words[6];  // as many as any system call takes
  va_list rest;
  va_start(rest, number);
  for (long& word : words) word = va_arg(rest, long);
  va_end(rest);
  if (number == SYS_getrandom) return pqlab_getrandom(reinterpret_cast<void*>(words[0]), words[1], 0);
  return syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int pqlab_open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = CreationMode(flags, rest);
  va_end(rest);
  return NoteDevice(open(path, flags, mode), path);
}

int pqlab_openat(int folder, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = CreationMode(flags, rest);
  va_end(rest);
  return NoteDevice(openat(folder, path, flags, mode), path);
}

ssize_t pqlab_read(int descriptor, void* output, size_t length) {
  return IsRandomDevice(descriptor) ? pqlab_getrandom(output, length, 0) : read(descriptor, output, length);
}

int pqlab_close(int descriptor) { return close(NoteDevice(descriptor, "")); }

FILE* pqlab_fopen(const char* path, const char* mode) {
  FILE* file = std::fopen(path, mode);
  if (file) NoteDevice(fileno(file), path);
  return file;
}

size_t pqlab_fread(void* output, size_t size, size_t count, FILE* file) {
  if (!IsRandomDevice(fileno(file))) return std::fread(output, size, count, file);
  DrawAsSystem(output, size * count);
  return count;
}

// What _FORTIFY_SOURCE makes of fread.
size_t pqlab_fread_chk(void* output, size_t, size_t size, size_t count, FILE* file) {
  return pqlab_fread(output, size, count, file);
}

int pqlab_fclose(FILE* file) {
  NoteDevice(fileno(file), "");
  return std::fclose(file);
}

}  // extern "C"
}  // namespace pqlab
