// The only calls to the operating system and the processor.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace bosket {

// Asks for huge pages within memory that has not been touched yet. Each spares 511 page faults.
void prefer_huge_pages(void* memory, std::size_t bytes);
inline constexpr std::size_t huge_page = 2 << 20;

// Has `reset` called in every child that the process forks.
void after_fork(void (*reset)());

// The instruction sets that this processor and system can run, narrowest first.
std::vector<std::string> supported_levels();

// Loads a shared library for good. On Windows the path is in UTF-8. Throws the system's error.
void* load_symbol(const std::string& library, const char* name);

// std::lgamma writes to a global, which threads would race for.
double log_gamma(double x);

}  // namespace bosket
