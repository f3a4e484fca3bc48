// Storage for arrays that grow with the data.
#pragma once

#include <algorithm>
#include <memory>
#include <new>
#include <numeric>
#include <utility>
#include <vector>

#include "base/array.hpp"

namespace bosket {

inline constexpr std::size_t cache_line = 128;  // Apple's, and the pair that x86 fetches together

// Cache-line aligned memory, on huge pages where the system offers them, with 256 readable bytes
// past its end: kernels load whole vectors and mask the surplus lanes off.
void* allocate_buffer(std::size_t bytes);
void free_buffer(void* memory) noexcept;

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

// Grows a scratch buffer without copying or clearing it.
template <class T>
T* room_for(Buffer<T>& buffer, Index count) {
  if (std::ssize(buffer) < count) buffer = Buffer<T>(count + count / 4);
  return buffer.data();
}

// A bump allocator for the nodes of a tree, which never move and are freed together.
class Arena {
 public:
  template <class T>
  std::span<T> make(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && sizeof(T) % alignof(double) == 0);
    const std::size_t bytes = count * sizeof(T);
    if (free_.size() < bytes) {
      // Small chunks stay with malloc, so that the next tree finds their pages mapped.
      const std::size_t usual = std::size_t{4096} << std::min<std::size_t>(chunks_.size(), 4);
      free_ = chunks_.emplace_back(std::max(bytes, usual));
    }
    T* const first = reinterpret_cast<T*>(std::exchange(free_, free_.subspan(bytes)).data());
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
  }

 private:
  std::vector<Buffer<std::byte>> chunks_;
  std::span<std::byte> free_;
};

}  // namespace bosket
