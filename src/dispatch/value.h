// One argument of a call. Every op is called as `(const Op&, Span<Value>)`, so each layer of the
// dispatcher is one ordinary function for all ops. A Value owns nothing: it points at what the
// caller holds.
#pragma once

#include <string_view>

#include "core/tensor.h"

namespace glass {

class Generator;

class Value {
 public:
  enum class Kind : uint8_t {
    None,
    Tensor,
    TensorList,
    Bool,
    Int,
    Float,
    Complex,
    IntList,
    String,
    DType,
    Device,
    MemoryFormat,
    Generator,
  };

  constexpr Value() : integer_(0) {}
  Value(const Tensor& tensor)
      : kind_(tensor.defined() ? Kind::Tensor : Kind::None), size_(1), tensors_(&tensor) {}
  Value(TensorList list) : kind_(Kind::TensorList), size_(list.size()), tensors_(list.data()) {}
  constexpr Value(bool value) : kind_(Kind::Bool), integer_(value ? 1 : 0) {}
  constexpr Value(int value) : Value(int64_t{value}) {}
  constexpr Value(int64_t value) : kind_(Kind::Int), integer_(value) {}
  constexpr Value(double value) : kind_(Kind::Float), floating_(value) {}
  Value(const Scalar& number);
  constexpr Value(IntList list)
      : kind_(Kind::IntList), size_(list.size()), integers_(list.data()) {}
  constexpr Value(std::string_view text)
      : kind_(Kind::String), size_(static_cast<int64_t>(text.size())), text_(text.data()) {}
  constexpr Value(const char* text) : Value(std::string_view(text)) {}
  constexpr Value(DType dtype) : kind_(Kind::DType), integer_(static_cast<int64_t>(dtype)) {}
  constexpr Value(Device device) : kind_(Kind::Device), integer_(static_cast<int64_t>(device)) {}
  constexpr Value(MemoryFormat format)
      : kind_(Kind::MemoryFormat), integer_(static_cast<int64_t>(format)) {}
  Value(const void*) = delete;  // or a pointer would become a bool
  Value(Generator* generator)
      : kind_(generator != nullptr ? Kind::Generator : Kind::None), generator_(generator) {}
  template <class T>
  Value(const std::optional<T>& value) : Value(value ? Value(*value) : Value()) {}

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::None; }
  bool is_tensor() const { return kind_ == Kind::Tensor; }
  bool is_number() const { return kind_ >= Kind::Bool && kind_ <= Kind::Complex; }

  // The caller knows the kind from the op's signature. None reads as an undefined tensor.
  const Tensor& tensor() const { return is_tensor() ? *tensors_ : undefined_tensor; }
  // The tensors in this value, whatever its kind: none, one, or a list that may hold undefined
  // ones.
  TensorList tensors() const {
    return is_tensor() || kind_ == Kind::TensorList ? TensorList(tensors_, size_) : TensorList();
  }
  bool boolean() const { return integer_ != 0; }
  int64_t integer() const { return integer_; }
  double floating() const { return floating_; }
  Scalar scalar() const;
  IntList integers() const { return {integers_, size_}; }
  std::string_view text() const { return {text_, static_cast<size_t>(size_)}; }
  DType dtype() const { return static_cast<DType>(integer_); }
  Device device() const { return static_cast<Device>(integer_); }
  MemoryFormat memory_format() const { return static_cast<MemoryFormat>(integer_); }
  Generator* generator() const { return is_none() ? nullptr : generator_; }

  // `value.optional(&Value::integer)`
  template <class T>
  std::optional<T> optional(T (Value::*read)() const) const {
    return is_none() ? std::nullopt : std::optional<T>((this->*read)());
  }

 private:
  static const Tensor undefined_tensor;

  Kind kind_ = Kind::None;
  int64_t size_ = 0;  // or the bits of an imaginary part
  union {
    const Tensor* tensors_;
    int64_t integer_;
    double floating_;
    const int64_t* integers_;
    const char* text_;
    Generator* generator_;
  };
};

using Arguments = Span<Value>;

// An optional list that can also be written as `{0, 2}` in a call.
struct OptionalIntList : std::optional<IntList> {
  OptionalIntList() = default;
  OptionalIntList(std::nullopt_t /*none*/) {}
  OptionalIntList(std::optional<IntList> list) : optional(list) {}
  OptionalIntList(IntList list) : optional(list) {}
  OptionalIntList(const Dims& list) : optional(list) {}
  OptionalIntList(const std::initializer_list<int64_t>& list) : optional(IntList(list)) {}
};

// A tensor or a number: what either side of `+` can be.
class Operand : public Value {
 public:
  Operand(const Tensor& tensor) : Value(tensor) {}
  Operand(const Scalar& number) : Value(number) {}
  Operand(bool number) : Value(number) {}
  Operand(int number) : Value(number) {}
  Operand(int64_t number) : Value(number) {}
  Operand(double number) : Value(number) {}
  explicit Operand(const Value& value) : Value(value) {}
};

}  // namespace glass
