// Times every input of a workload, again and again, until its cost on an undisturbed core is known.
#pragma once

#include <vector>

#include "stopwatch.h"

namespace pqlab {

// One timing for each input. None is ever left out, since slow inputs are disturbed more often than quick
// ones. An input is settled by two agreeing timings that had the core alone, or by `most` such timings.
std::vector<Timing> TimeInPasses(Stopwatch& stopwatch, size_t inputs, size_t most);

}  // namespace pqlab
