#include "pmu.h"

#include <dirent.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

namespace pqlab {
namespace {

constexpr char kPmuFolder[] = "/sys/bus/event_source/devices/";

// Empty if there is no such file.
std::string FirstLineOf(const std::string& path) {
  char line[4096] = "";
  if (FILE* file = std::fopen(path.c_str(), "r")) {
    if (!std::fgets(line, sizeof line, file)) line[0] = '\0';
    std::fclose(file);
  }
  return line;
}

// The list is such as 0-3,8.
bool IsListed(int cpu, const std::string& list) {
  const char* at = list.c_str();
  for (char* end;; at = end + 1) {
    const long low = std::strtol(at, &end, 10);
    if (end == at) return false;
    const long high = *end == '-' ? std::strtol(end + 1, &end, 10) : low;
    if (low <= cpu && cpu <= high) return true;
    if (*end != ',') return false;
  }
}

}  // namespace

// By the PMU's own number for the event. Naming a PMU in the general event takes Linux 6.6 on Arm.
std::optional<CycleEvent> CycleEventOf(int cpu) {
  const std::unique_ptr<DIR, int (*)(DIR*)> pmus(opendir(kPmuFolder), closedir);
  while (const dirent* entry = pmus ? readdir(pmus.get()) : nullptr) {
    const std::string folder = std::string(kPmuFolder) + entry->d_name;
    if (!IsListed(cpu, FirstLineOf(folder + "/cpus"))) continue;
    const uint32_t type = std::strtoul(FirstLineOf(folder + "/type").c_str(), nullptr, 10);
    for (const char* name : {"cpu-cycles", "cpu_cycles", "cycles"}) {  // Intel's, Arm's and Apple's
      unsigned number;
      if (std::sscanf(FirstLineOf(folder + "/events/" + name).c_str(), "event=%x", &number) == 1) {
        return CycleEvent{entry->d_name, type, number};
      }
    }
  }
  return std::nullopt;
}

}  // namespace pqlab
