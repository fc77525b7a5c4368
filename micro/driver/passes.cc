#include "passes.h"

#include <algorithm>

namespace pqlab {
namespace {

constexpr double kAgreement = 1.015;
constexpr size_t kPassesWithoutPatience = 3;
constexpr size_t kShortestPass = 16;  // In a shorter one, the branch predictor would learn the inputs.

// An input's timings. An interruption or a cold cache can only add to one, so the lowest are the true ones.
class Tries {
 public:
  void Add(const Timing& timing) { (timing.shared > 0 ? disturbed_ : alone_).push_back(timing); }

  bool IsSettled(size_t most, double resolution) const {
    return alone_.size() >= most || Lowest(resolution).size() >= 2;
  }

  // The mean of the lowest. The very lowest would be short by half a step of the counter.
  Timing Best(double resolution) const {
    if (alone_.empty()) return *std::min_element(disturbed_.begin(), disturbed_.end(), IsQuicker);
    const std::vector<Timing> lowest = Lowest(resolution);
    Timing mean;
    for (const Timing& timing : lowest) {
      mean.ticks += timing.ticks / lowest.size();
      mean.cycle += timing.cycle / lowest.size();
    }
    return mean;
  }

 private:
  static bool IsQuicker(const Timing& a, const Timing& b) { return a.ticks < b.ticks; }

  std::vector<Timing> Lowest(double resolution) const {
    std::vector<Timing> lowest;
    if (alone_.empty()) return lowest;
    const double least = std::min_element(alone_.begin(), alone_.end(), IsQuicker)->ticks;
    const double limit = std::max(least * kAgreement, least + resolution * kAgreement);
    std::copy_if(alone_.begin(), alone_.end(), std::back_inserter(lowest),
                 [&](const Timing& timing) { return timing.ticks <= limit; });
    return lowest;
  }

  std::vector<Timing> alone_, disturbed_;
};

}  // namespace

std::vector<Timing> TimeInPasses(Stopwatch& stopwatch, size_t inputs, size_t most) {
  std::vector<Tries> tries(inputs);
  for (size_t index = 0; index < inputs; ++index) tries[index].Add(stopwatch.Time(index));
  size_t filler = 0;
  for (size_t pass = 1; most > 1 && (pass < kPassesWithoutPatience || stopwatch.has_patience()); ++pass) {
    size_t timed = 0;
    for (size_t index = 0; index < inputs; ++index) {
      if (tries[index].IsSettled(most, stopwatch.resolution())) continue;
      tries[index].Add(stopwatch.Time(index));
      ++timed;
    }
    if (timed == 0) break;
    for (; timed < std::min(kShortestPass, inputs); ++timed) stopwatch.Time(filler++ % inputs);
  }
  std::vector<Timing> best;
  for (const Tries& input : tries) best.push_back(input.Best(stopwatch.resolution()));
  return best;
}

}  // namespace pqlab
