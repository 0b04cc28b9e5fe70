// The count's transitions. They are kept out of line so that copying a Tensor compiles to little.
#include "core/ref.h"

#include "core/host.h"

namespace glass {

void RefCounted::retain() const noexcept {
  const int64_t before = count_.fetch_add(1, std::memory_order_relaxed) & ~revivable;
  if (before == (has_host_object | 1)) host.pin(*this);
}

void RefCounted::release() const noexcept {
  // The only owner needs no atomic write, unless someone could revive the object meanwhile.
  if (count_.load(std::memory_order_acquire) == 1) return destroy();
  const int64_t before = count_.fetch_sub(1, std::memory_order_acq_rel) & ~revivable;
  if (before == 1) destroy();
  // The pin that we are about to drop keeps the host's object, and so this one, alive until then.
  if (before == (has_host_object | 2)) host.unpin(host_object_);
}

void RefCounted::attach_host_object(void* object) {
  host_object_ = object;
  if (count_.load(std::memory_order_acquire) == 1) {
    count_.store(has_host_object | 1, std::memory_order_release);
  } else if ((count_.fetch_or(has_host_object) & count_bits) > 1) {
    host.pin(*this);
  }
}

void RefCounted::detach_host_object() {
  if (count_.load(std::memory_order_acquire) == (has_host_object | 1)) {
    count_.store(1, std::memory_order_release);
  } else {
    count_ &= ~has_host_object;
  }
  host_object_ = nullptr;
}

RefCounted::Revival RefCounted::revive() const {
  int64_t before = count_.load();
  do {
    if ((before & count_bits) == 0) return Revival::TooLate;
  } while (!count_.compare_exchange_weak(before, before + 1));
  return (before & ~revivable) == (has_host_object | 1) ? Revival::NeedsPin : Revival::Done;
}

void RefCounted::finish_revival(Revival revival) const {
  if (revival == Revival::NeedsPin) host.pin(*this);
}

}  // namespace glass
