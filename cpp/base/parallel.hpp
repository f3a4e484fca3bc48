// The one parallel loop, and the shapes built on it.
//
// Which thread runs which task is left to chance. A result is repeatable if each task writes only
// its own outputs and these are combined in task order, as parallel_reduce does.
#pragma once

#include <algorithm>
#include <vector>

#include "base/buffer.hpp"
#include "base/job.hpp"
#include "base/sum.hpp"

namespace bosket {

namespace detail {

// Tasks are handed out from one queue, or each thread has a share and then helps with the others.
enum class Dealing { one_queue, shares };

void run_tasks(Index tasks, Dealing dealing, void (*run)(const void* body, Index task),
               const void* body);

template <class Body>
void run_tasks(Index tasks, Dealing dealing, const Body& body) {
  const auto run = [](const void* erased, Index task) {
    (*static_cast<const Body*>(erased))(task);
  };
  run_tasks(tasks, dealing, run, &body);
}

}  // namespace detail

// The threads that a loop started here would use: 1 inside another parallel loop.
int thread_count();

// Below thread_count() of the innermost loop that runs on several threads; else 0.
int thread_number();

// Calls body(task) for each task in [0, tasks), handing them out in order. The first exception
// stops the job and is rethrown here.
template <class Body>
void parallel_for(Index tasks, const Body& body) {
  detail::run_tasks(tasks, detail::Dealing::one_queue, body);
}

// Rows to a task where a row costs a few nanoseconds.
inline constexpr Index light_block = 16384;

// Rows to a task where a row costs about `cost` arithmetic operations.
constexpr Index block_for(Index cost) {
  return std::clamp<Index>(4 * light_block / std::max<Index>(cost, 1), 1, light_block);
}

// Calls body(begin, end) for consecutive blocks of [0, count). A thread begins with the same
// stretch in every loop, and so finds in its cache what it wrote in the last.
template <class Body>
void parallel_blocks(Index count, Index block, const Body& body) {
  detail::run_tasks(divide_up(count, block), detail::Dealing::shares,
                    [&](Index task) { body(task * block, std::min(count, (task + 1) * block)); });
}

// Calls body(i) for each i of [0, count), where a call is too cheap to be a task of its own.
template <class Body>
void parallel_each(Index count, const Body& body) {
  parallel_blocks(count, light_block, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

// The same in order on this thread, with checkpoints.
template <class Body>
void serial_each(Index count, const Body& body) {
  for (Index i = 0; i < count; ++i) {
    if (i % light_block == 0) checkpoint();
    body(i);
  }
}

// Folds part(begin, end) of each block into `total` with merge(total, part), in block order.
template <class Total, class Part, class Merge>
Total parallel_reduce(Index count, Index block, Total total, const Part& part, const Merge& merge) {
  struct Slot {  // keeps a vector of bools from being packed
    decltype(part(Index(), Index())) value;
  };
  std::vector<Slot> slots(divide_up(count, block));
  parallel_blocks(count, block,
                  [&](Index begin, Index end) { slots[begin / block].value = part(begin, end); });
  for (Slot& slot : slots) merge(total, slot.value);
  return total;
}

// The correctly rounded total of part(begin, end), which is the Sum of a block.
template <class Part>
double parallel_total(Index count, Index block, const Part& part) {
  return parallel_reduce(count, block, Sum(), part, [](Sum& a, const Sum& b) { a += b; }).value();
}

// The correctly rounded sum of term(i) over [0, count).
template <class Term>
double parallel_sum(Index count, Index block, const Term& term) {
  return parallel_total(count, block, [&](Index begin, Index end) {
    Sum sum;
    for (Index i = begin; i < end; ++i) sum += term(i);
    return sum;
  });
}

// The i of [0, count) for which keep(i) holds, ascending. `keep` is called twice for each.
template <class Id = RowId, class Keep>
Buffer<Id> parallel_select(Index count, const Keep& keep) {
  std::vector<Index> starts(divide_up(count, light_block) + 1);
  parallel_blocks(count, light_block, [&](Index begin, Index end) {
    Index kept = 0;
    for (Index i = begin; i < end; ++i) kept += keep(i);
    starts[begin / light_block + 1] = kept;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<Id> selected(starts.back());
  parallel_blocks(count, light_block, [&](Index begin, Index) {
    const Index task = begin / light_block;
    for (Index i = begin, at = starts[task]; at < starts[task + 1]; ++i) {
      selected[at] = static_cast<Id>(i);
      at += keep(i);
    }
  });
  return selected;
}

// Scratch space for the tasks of a loop: one T for each thread of the job.
template <class T>
class PerThread {
 public:
  PerThread() : slots_(Job::current().threads()) {}
  Index size() const { return std::ssize(slots_); }
  T& operator[](Index thread) { return slots_[thread].value; }
  T& local() { return slots_[thread_number() % slots_.size()].value; }

 private:
  struct alignas(64) Slot {
    T value;
  };
  std::vector<Slot> slots_;
};

}  // namespace bosket
