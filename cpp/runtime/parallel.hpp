// Parallel loops. They say what is independent, they nest, and the pool decides how they run.
//
// Which thread runs which task is left to chance. A result is repeatable if each task writes only
// its own outputs and these are combined in a fixed order, as parallel_reduce does.
#pragma once

#include <optional>

#include "base/sum.hpp"
#include "runtime/buffer.hpp"
#include "runtime/pool.hpp"

namespace bosket {

// Calls body(task) for each task in [0, tasks). See Tasks for `affinity`.
template <class Body>
void parallel_for(Index tasks, const Body& body, bool affinity = false) {
  const auto run = [](const void* erased, Index task) {
    (*static_cast<const Body*>(erased))(task);
  };
  run_tasks({tasks, affinity, run, &body});
}

// Calls body(0) and body(1), side by side if they are `worth_a_task` each.
template <class Body>
void fork_join(bool worth_a_task, const Body& body) {
  if (worth_a_task) return parallel_for(2, body);
  body(0);
  body(1);
}

// Rows to a task where a row costs a few nanoseconds.
inline constexpr Index light_block = 16384;

// Rows to a task where a row costs about `cost` arithmetic operations.
constexpr Index block_for(Index cost) {
  return std::clamp<Index>(4 * light_block / std::max<Index>(cost, 1), 1, light_block);
}

// Calls body(begin, end) for consecutive blocks of [0, count).
template <class Body>
void parallel_blocks(Index count, Index block, const Body& body) {
  const auto run = [&](Index task) { body(task * block, std::min(count, (task + 1) * block)); };
  parallel_for(divide_up(count, block), run, /*affinity=*/true);
}

// Calls body(i) for each i of [0, count), so many to a task.
template <class Body>
void parallel_each(Index count, Index block, const Body& body) {
  parallel_blocks(count, block, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

// The same for light calls. A few of them cost no more than a plain loop.
template <class Body>
void parallel_each(Index count, const Body& body) {
  if (count > light_block) return parallel_each(count, light_block, body);
  for (Index i = 0; i < count; ++i) body(i);
}

// The same in order on this thread, with checkpoints.
template <class Body>
void serial_each(Index count, const Body& body) {
  for (Index i = 0; i < count; ++i) {
    if (i % light_block == 0) checkpoint();
    body(i);
  }
}

// Joins part(begin, end) of the blocks by merge(left, right), pairwise over a tree that depends on
// the sizes alone. So few partial results exist at once, and their merges run in parallel too. A
// lone block, which may be empty, is a plain call without a checkpoint.
template <class Part, class Merge>
auto parallel_reduce(Index count, Index block, const Part& part, const Merge& merge,
                     Index first = 0) -> decltype(part(count, count)) {
  if (count - first <= block) return part(first, count);
  const Index ends[] = {first, first + divide_up(count - first, 2 * block) * block, count};
  std::optional<decltype(part(count, count))> halves[2];
  parallel_for(2, [&](Index side) {
    halves[side].emplace(parallel_reduce(ends[side + 1], block, part, merge, ends[side]));
  });
  merge(*halves[0], *halves[1]);
  return std::move(*halves[0]);
}

// The usual merges.
inline constexpr auto add_up = [](auto& total, const auto& more) { total += more; };
inline constexpr auto add_each = [](auto& totals, const auto& more) {
  for (std::size_t at = 0; at < totals.size(); ++at) totals[at] += more[at];
};
inline constexpr auto keep_least = [](auto& least, const auto& next) {
  least = std::min(least, next);
};
inline constexpr auto keep_greatest = [](auto& most, const auto& next) {
  most = std::max(most, next);
};

// fill(begin, end, sums) writes the sums of some rows. Blocks get sums of their own where these are
// small beside them.
template <class Fill>
void parallel_sums(Index count, std::span<double> sums, const Fill& fill) {
  const Index block = std::max<Index>(2 * light_block, 32 * sums.size());
  if (count <= block) return fill(0, count, sums.data());
  const auto part = [&](Index begin, Index end) {
    Buffer<double> own(sums.size());
    fill(begin, end, own.data());
    return own;
  };
  std::ranges::copy(parallel_reduce(count, block, part, add_each), sums.begin());
}

// The compensated sum of term(i) over [0, count).
template <class Term>
double parallel_sum(Index count, Index block, const Term& term) {
  const auto part = [&](Index begin, Index end) {
    CompensatedSum sum;
    for (Index i = begin; i < end; ++i) sum += term(i);
    return sum;
  };
  return parallel_reduce(count, block, part, add_up).value();
}

// Solves a problem and its subproblems, side by side where they repay it. A Problem has
//   divide()   which does its own work, and returns the number of its parts;
//   cost(i)    about how many operations part i needs for its own work;
//   part(i)    that Problem, on any thread; and
//   combine()  called after the parts, if any. It returns whether to divide the problem again.
// The path is kept on the heap, so the depth may be the data's.
template <class Problem>
void divide_and_conquer(Problem whole) {
  struct Frame {
    Problem problem;
    Index parts = -1, next = 0;
  };
  std::vector<Frame> path;
  path.push_back({std::move(whole)});
  for (Index steps = 0; !path.empty();) {
    Frame& top = path.back();
    if (top.parts < 0) {
      top.parts = top.problem.divide();
      Index total = 0, largest = 0;
      for (Index at = 0; at < top.parts; ++at) {
        total += top.problem.cost(at);
        largest = std::max(largest, top.problem.cost(at));
      }
      if (total >= light_block || ++steps % 64 == 0) checkpoint();
      if (total - largest >= light_block / 4 && thread_count() > 1 &&
          this_thread.depth < max_nesting * 3 / 4) {
        parallel_for(top.next = top.parts,
                     [&](Index at) { divide_and_conquer(top.problem.part(at)); });
      }
    }
    if (top.next < top.parts) {
      path.push_back({top.problem.part(top.next++)});
    } else if (top.parts > 0 && top.problem.combine()) {
      top.parts = -1, top.next = 0;
    } else {
      path.pop_back();
    }
  }
}

template <class T>
Buffer<T> parallel_fill(Index count, T value) {
  Buffer<T> values(count);
  parallel_each(count, [=, out = values.data()](Index i) { out[i] = value; });
  return values;
}

template <class T>
Buffer<T> concatenate(std::vector<Buffer<T>> lists) {
  if (lists.size() == 1) return std::move(lists[0]);
  std::vector<Index> starts = {0};
  for (const Buffer<T>& list : lists) starts.push_back(starts.back() + std::ssize(list));
  Buffer<T> all(starts.back());
  parallel_for(std::ssize(lists), [&](Index at) {
    std::ranges::copy(std::exchange(lists[at], {}), all.data() + starts[at]);
  });
  return all;
}

inline Buffer<RowId> row_range(Index begin, Index end) {
  Buffer<RowId> rows(end - begin);
  parallel_each(end - begin,
                [=, out = rows.data()](Index i) { out[i] = static_cast<RowId>(begin + i); });
  return rows;
}

// make(i) for the i of [0, count) where keep(i) holds, in order. Both may be called twice.
template <class T = RowId, class Keep, class Make = std::identity>
Buffer<T> parallel_select(Index count, const Keep& keep, const Make& make = {}) {
  std::vector<Index> starts(divide_up(count, light_block) + 1);
  parallel_blocks(count, light_block, [&](Index begin, Index end) {
    Index kept = 0;
    for (Index i = begin; i < end; ++i) kept += keep(i);
    starts[begin / light_block + 1] = kept;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<T> selected(starts.back());
  parallel_blocks(count, light_block, [&](Index begin, Index) {
    const Index task = begin / light_block;
    for (Index i = begin, at = starts[task]; at < starts[task + 1]; ++i) {
      selected[at] = static_cast<T>(make(i));
      at += keep(i);
    }
  });
  return selected;
}

// Lowers a value that other threads may be lowering too. Returns whether it did.
template <class T>
bool lower_atomically(T& shared, T value) {
  const std::atomic_ref held(shared);
  for (T seen = held.load(std::memory_order_relaxed); value < seen;) {
    if (held.compare_exchange_weak(seen, value, std::memory_order_relaxed)) return true;
  }
  return false;
}

// Scratch space for the tasks of a job: one T for each thread, made on first use.
template <class T>
class PerThread {
 public:
  template <class... Arguments>
  T& local(const Arguments&... arguments) {
    std::unique_ptr<Padded>& own = slots_[this_thread.number];
    if (!own) own.reset(new Padded{T(arguments...)});
    return own->value;
  }

 private:
  struct Padded {
    T value;
    std::byte against_false_sharing[cache_line];
  };
  std::vector<std::unique_ptr<Padded>> slots_{static_cast<std::size_t>(thread_count())};
};

}  // namespace bosket
