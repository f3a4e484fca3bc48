#include "runtime/buffer.hpp"

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "runtime/system.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace bosket {
namespace {

constexpr std::size_t overhang = 256;

}  // namespace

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
#ifdef __SANITIZE_ADDRESS__
  // Only kernel::load may read the overhang. The slack of the alignment is out of bounds too.
  __asan_poison_memory_region(block, memory - sizeof block - static_cast<char*>(block));
  __asan_poison_memory_region(memory + bytes,
                              static_cast<char*>(block) + alignment + overhang - memory);
#endif
  return memory;
}

void free_buffer(void* memory) noexcept { std::free(static_cast<void**>(memory)[-1]); }

}  // namespace bosket
