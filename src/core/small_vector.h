// A vector that keeps its first few elements inside itself, so that shapes and short lists of
// tensors cost no allocation.
#pragma once

#include <new>
#include <utility>

#include "core/span.h"

namespace glass {

template <class T, int Inline>
class SmallVector {
 public:
  SmallVector() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the buffer
  explicit SmallVector(int64_t count, const T& value = T()) { resize(count, value); }
  SmallVector(Span<T> items) { append(items); }
  SmallVector(std::initializer_list<T> items) { append(items); }
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { dispose(); }

  SmallVector& operator=(SmallVector other) noexcept {
    dispose();
    take(other);
    return *this;
  }

  T* data() { return data_; }
  const T* data() const { return data_; }
  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](int64_t index) { return data_[index]; }
  const T& operator[](int64_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void push_back(T value) {
    if (size_ == capacity_) grow(2 * capacity_);
    new (data_ + size_++) T(std::move(value));
  }
  void pop_back() { data_[--size_].~T(); }
  void clear() {
    while (size_ > 0) pop_back();
  }
  void append(Span<T> items) {
    reserve(size_ + items.size());
    T* next = end();
    for (const T& item : items) new (next++) T(item);
    size_ += items.size();
  }
  void insert(int64_t position, T value) {
    push_back(std::move(value));
    for (int64_t i = size_ - 1; i > position; --i) std::swap(data_[i], data_[i - 1]);
  }
  void erase(int64_t position) {
    for (int64_t i = position; i + 1 < size_; ++i) data_[i] = std::move(data_[i + 1]);
    pop_back();
  }
  void resize(int64_t count, const T& value = T()) {
    reserve(count);
    while (size_ > count) pop_back();
    while (size_ < count) new (data_ + size_++) T(value);
  }
  void reserve(int64_t count) {
    if (count > capacity_) grow(count);
  }

 private:
  T* inline_data() { return reinterpret_cast<T*>(buffer_); }

  void move_elements_to(T* target) {
    for (int64_t i = 0; i < size_; ++i) {
      new (target + i) T(std::move(data_[i]));
      data_[i].~T();
    }
  }

  [[gnu::noinline]] void grow(int64_t capacity) {
    if (static_cast<std::size_t>(capacity) > PTRDIFF_MAX / element_bytes) throw std::bad_alloc();
    T* larger = static_cast<T*>(::operator new(capacity * element_bytes));
    move_elements_to(larger);
    if (data_ != inline_data()) ::operator delete(data_);
    data_ = larger;
    capacity_ = capacity;
  }

  void take(SmallVector& other) {
    const bool on_heap = other.data_ != other.inline_data();
    data_ = on_heap ? other.data_ : inline_data();
    if (!on_heap) other.move_elements_to(data_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, Inline);
    other.data_ = other.inline_data();
  }

  void dispose() {
    clear();
    if (data_ != inline_data()) ::operator delete(data_);
  }

  static constexpr std::size_t element_bytes = sizeof(T[1]);
  T* data_ = inline_data();
  int64_t size_ = 0;
  int64_t capacity_ = Inline;
  alignas(T) char buffer_[Inline * element_bytes];
};

// Sizes, strides, or a list of dimensions.
using Dims = SmallVector<int64_t, 5>;

}  // namespace glass
