// Storage for arrays that grow with the data.
#pragma once

#include <new>
#include <numeric>
#include <utility>
#include <vector>

#include "base/array.hpp"

namespace bosket {

// Cache-line aligned memory, on huge pages where the system offers them, with 256 readable bytes
// past its end: kernels load whole vectors and mask the surplus lanes off.
void* allocate_buffer(std::size_t bytes);
void free_buffer(void* memory) noexcept;

// Asks for huge pages within memory that has not been touched yet. Each spares 511 page faults.
void prefer_huge_pages(void* memory, std::size_t bytes);

template <class T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <class U>
  BufferAllocator(const BufferAllocator<U>&) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_buffer(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t) { free_buffer(memory); }

  template <class U>
  void construct(U* place) {
    ::new (place) U;
  }
  bool operator==(const BufferAllocator&) const = default;
};

// A vector that leaves its elements uninitialised unless given a value, so that the pages are
// first touched by the parallel loop that fills them.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

inline Buffer<RowId> row_range(Index begin, Index end) {
  Buffer<RowId> rows(end - begin);
  std::iota(rows.begin(), rows.end(), static_cast<RowId>(begin));
  return rows;
}

}  // namespace bosket
