// CRC-32, the checksum of zip files, at the speed of memory. zlib's would double a load's time.
#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace glass::cpu {

// The checksum of `count` bytes. The threads take a block each, and first call
// `prepare(begin, end)` on it, so that a block that is read from a file is summed while in cache.
uint32_t checksum(const char* bytes, int64_t count, FunctionRef<void(int64_t, int64_t)> prepare);

}  // namespace glass::cpu
