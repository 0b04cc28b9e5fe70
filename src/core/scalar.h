// A Python number: a bool, a 64-bit integer, a double, or two doubles for a complex number.
#pragma once

#include "core/dtype.h"

namespace glass {

class Scalar {
 public:
  constexpr Scalar() : Scalar(0) {}
  constexpr Scalar(bool value) : category_(Category::Bool), integer_(value ? 1 : 0) {}
  constexpr Scalar(int value) : Scalar(int64_t{value}) {}
  constexpr Scalar(int64_t value) : category_(Category::Integer), integer_(value) {}
  constexpr Scalar(double value) : category_(Category::Floating), floating_(value) {}
  static constexpr Scalar complex(double real, double imag) {
    Scalar number(real);
    number.category_ = Category::Complex;
    number.imag_ = imag;
    return number;
  }
  Scalar(const void*) = delete;  // or a pointer would become a bool

  constexpr Category category() const { return category_; }
  constexpr bool is_floating() const { return category_ == Category::Floating; }
  constexpr bool is_complex() const { return category_ == Category::Complex; }
  // bool, int64, or the default floating dtype or its complex twin.
  DType dtype() const;

  // The real part.
  template <class T>
  T to() const {
    return category_ >= Category::Floating ? convert<T>(floating_) : convert<T>(integer_);
  }
  constexpr double imag() const { return imag_; }

  // Throws if the value is outside the range of `dtype`.
  void check_fits(DType dtype) const;
  // Reads or writes one element in memory.
  static Scalar load(const void* element, DType dtype);
  void store(void* element, DType dtype) const;

 private:
  Category category_;
  union {
    int64_t integer_;
    double floating_;
  };
  double imag_ = 0;
};

std::string to_string(const Scalar& scalar);

}  // namespace glass
