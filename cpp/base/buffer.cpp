#include "base/buffer.hpp"

#include <sys/mman.h>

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

void* allocate_buffer(std::size_t bytes) {
  const bool large = bytes >= huge_page;
  void* memory = nullptr;
  if (posix_memalign(&memory, large ? huge_page : cache_line, bytes + overhang) != 0) {
    throw std::bad_alloc();
  }
  prefer_huge_pages(memory, bytes);
  // Stray bits could spell subnormal numbers, which are slow even in a discarded lane.
  std::memset(static_cast<char*>(memory) + bytes, 0, overhang);
  return memory;
}

void free_buffer(void* memory) noexcept { std::free(memory); }

}  // namespace bosket
