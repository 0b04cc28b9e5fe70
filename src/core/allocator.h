// CPU memory, aligned to a cache line. Freed blocks are kept for reuse, within a bound, because
// the page faults on fresh memory can cost more than the kernel that fills it.
#pragma once

#include <cstdint>

namespace glass {

inline constexpr int64_t memory_alignment = 64;

// Throws an Error if the system has no such memory to give.
void* allocate(int64_t bytes);
void deallocate(void* data) noexcept;

struct MemoryUse {
  int64_t live_bytes;
  int64_t cached_bytes;
};
// Counts only the blocks that are large enough to be cached.
MemoryUse memory_use();

// A kernel's uninitialised working memory. The block freed last is the first to be handed out
// again, so a Scratch made inside a parallel task is cheap and usually still in cache.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count)
      : data_(static_cast<T*>(allocate(count <= max_count ? count * element_bytes : INT64_MAX))) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { deallocate(data_); }

  T* data() const { return data_; }
  T& operator[](int64_t index) const { return data_[index]; }

 private:
  static constexpr int64_t element_bytes = sizeof(T);
  static constexpr int64_t max_count = INT64_MAX / element_bytes;
  T* data_;
};

}  // namespace glass
