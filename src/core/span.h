// A borrowed, read-only run of elements. Unlike std::span it can be written as `{2, 3}` in a call.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace glass {

template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(const T* data, int64_t size) : data_(data), size_(size) {}
  // The braces live until the end of the full expression, so this form is for arguments only.
  constexpr Span(const std::initializer_list<T>& items)
      : Span(items.begin(), static_cast<int64_t>(items.size())) {}
  template <class Container>
    requires requires(const Container& items, const T* pointer) { pointer = items.data(); }
  constexpr Span(const Container& items) : Span(items.data(), static_cast<int64_t>(items.size())) {}
  template <int64_t Size>
  constexpr Span(const T (&items)[Size]) : Span(items, Size) {}

  constexpr const T* data() const { return data_; }
  constexpr int64_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr const T& operator[](int64_t index) const { return data_[index]; }
  constexpr const T& back() const { return data_[size_ - 1]; }

  constexpr Span first(int64_t count) const { return Span(data_, count); }
  constexpr Span last(int64_t count) const { return Span(end() - count, count); }
  constexpr Span from(int64_t start) const { return Span(data_ + start, size_ - start); }

 private:
  const T* data_ = nullptr;
  int64_t size_ = 0;
};

using IntList = Span<int64_t>;

inline bool operator==(IntList left, IntList right) {
  if (left.size() != right.size()) return false;
  for (int64_t i = 0; i < left.size(); ++i) {
    if (left[i] != right[i]) return false;
  }
  return true;
}

}  // namespace glass
