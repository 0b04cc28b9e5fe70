// Intrusive reference counting, shared with the host language.
//
// Note [One object for life]
// A tensor or node has at most one Python object, which holds one reference to it. The Python
// object may carry attributes, weak references or a subclass, so it must live for as long as C++
// can hand it out again. Whenever the count rises from one to two we therefore pin it, by taking
// a Python reference, and whenever the count falls back to one we unpin it.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace glass {

class RefCounted {
 public:
  RefCounted() = default;
  RefCounted(const RefCounted&) = delete;
  RefCounted& operator=(const RefCounted&) = delete;

  void retain() const noexcept;
  void release() const noexcept;
  int64_t use_count() const { return count_.load(std::memory_order_acquire) & count_bits; }

  // These three need the host's lock. The host's object must hold a reference when it attaches,
  // and must detach before it drops that reference.
  void* host_object() const { return host_object_; }
  void attach_host_object(void* object);
  void detach_host_object();

  // For an object that others find by a plain pointer, under a lock that its destructor takes too.
  // `revive` takes a reference unless the last has gone; `finish_revival` follows, after unlocking.
  enum class Revival : uint8_t { TooLate, Done, NeedsPin };
  void allow_revival() { count_ |= revivable; }
  Revival revive() const;
  void finish_revival(Revival revival) const;

 protected:
  virtual ~RefCounted() = default;
  virtual void destroy() const noexcept { delete this; }

 private:
  static constexpr int64_t has_host_object = int64_t{1} << 62;
  static constexpr int64_t revivable = int64_t{1} << 61;
  static constexpr int64_t count_bits = revivable - 1;

  mutable std::atomic<int64_t> count_ = 1;
  void* host_object_ = nullptr;
};

template <class T>
class Ref {
 public:
  constexpr Ref() = default;
  Ref(const Ref& other) : Ref(share(other.object_)) {}
  Ref(Ref&& other) noexcept : object_(other.leak()) {}
  template <class Derived>
  Ref(Ref<Derived> other) : object_(other.leak()) {}
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  // Takes over a reference that the caller holds.
  static Ref adopt(T* object) {
    Ref ref;
    ref.object_ = object;
    return ref;
  }
  static Ref share(T* object) {
    if (object != nullptr) object->retain();
    return adopt(object);
  }
  T* leak() { return std::exchange(object_, nullptr); }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_ = nullptr;
};

template <class T, class... Arguments>
Ref<T> make_ref(Arguments&&... arguments) {
  return Ref<T>::adopt(new T(std::forward<Arguments>(arguments)...));
}

}  // namespace glass
