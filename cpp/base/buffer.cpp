#include "base/buffer.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace bosket {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t overhang = 256;
constexpr std::size_t huge_page = 2 << 20;

}  // namespace

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(huge_page, huge_page, memory, bytes)) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

// posix_memalign would bypass malloc's caches, which costs a small fit a fifth of its time. So the
// block is aligned here, and its true address is kept just before it.
void* allocate_buffer(std::size_t bytes) {
  const std::size_t alignment = bytes >= huge_page ? huge_page : cache_line;
  void* const block = std::malloc(alignment + bytes + overhang);
  if (!block) throw std::bad_alloc();
  char* const memory =
      static_cast<char*>(block) + alignment - reinterpret_cast<std::uintptr_t>(block) % alignment;
  reinterpret_cast<void**>(memory)[-1] = block;
  prefer_huge_pages(memory, bytes);
  // Stray bits could spell subnormal numbers, which are slow even in a discarded lane.
  std::memset(memory + bytes, 0, overhang);
  return memory;
}

void free_buffer(void* memory) noexcept { std::free(static_cast<void**>(memory)[-1]); }

}  // namespace bosket
