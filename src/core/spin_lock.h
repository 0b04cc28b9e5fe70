// A one-byte lock for sections that only copy or swap a pointer.
#pragma once

#include <sched.h>

#include <atomic>

namespace glass {

class SpinLock {
 public:
  void lock() {
    while (taken_.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  void unlock() { taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> taken_ = false;
};

}  // namespace glass
