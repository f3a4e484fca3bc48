// What the bindings of the models that EM fits share.
#pragma once

#include "bindings/runtime.hpp"
#include "runtime/parallel.hpp"

namespace bosket {

inline Vector vector_of(const Array<double>& values) {
  return Vector::Map(values.data(), values.size());
}

// run(at) for each of `count` starts, side by side. Each needs so many bytes while it runs.
template <class Run>
auto run_each(Index count, double bytes_each, const Run& run) {
  return compute([&] {
    std::vector<decltype(run(count))> results(count);
    if (count == 1) {  // it shows its own progress
      results[0] = run(0);
      return results;
    }
    Stage stage("runs of EM", count);
    budget_threads(bytes_each);
    parallel_for(count, [&](Index at) {
      results[at] = run(at);
      stage.advance();
    });
    return results;
  });
}

}  // namespace bosket
