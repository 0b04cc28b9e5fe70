// The gates of recurrent cells and their gradients, a vector of units at a time.
#include "cpu/vectorized/recurrent.h"

#include "cpu/math/exact.h"
#include "cpu/math/exponential.h"

namespace glass::cpu {
namespace {

using simd::Vec;

// A vector of units, in rows that are made of parts with one element for each unit.
template <class T>
struct Units {
  Vec<T> load(const T* row, int part = 0) const {
    return simd::load(row + part * count + first, count - first);
  }
  void store(Vec<T> value, T* row, int part = 0) const {
    simd::store(row + part * count + first, value, count - first);
  }

  int64_t first;
  int64_t count;
};

template <class T, class Body>
[[gnu::always_inline]] inline void for_units(int64_t count, const Body& body) {
  for (int64_t first = 0; first < count; first += simd::lanes<T>) body(Units<T>{first, count});
}

// Each takes the function's value.
template <class V>
V sigmoid_slope(V value) {
  return value * (1 - value);
}
template <class V>
V tanh_slope(V value) {
  return 1 - value * value;
}

}  // namespace

// The forward passes are several short loops, whose turns the CPU can overlap. In one long loop
// it would wait for each exponential in turn.
template <Isa isa, class T>
void CellKernels<isa, T>::lstm(const CellRow<T>& row) {
  const auto activate = [&](int gate, int gates, const auto& function) {
    T* values = row.gates + gate * row.units;
    const T* from_state = row.from_state + gate * row.units;
    for_units<T>(gates * row.units, [&](Units<T> at) {
      at.store(function(at.load(values) + at.load(from_state)), values);
    });
  };
  const auto sigmoid = [](Vec<T> sum) { return simd::sigmoid(sum); };
  activate(0, 2, sigmoid);
  activate(2, 1, [](Vec<T> sum) { return simd::tanh(sum); });
  activate(3, 1, sigmoid);
  for_units<T>(row.units, [&](Units<T> at) {
    const Vec<T> previous = at.load(row.cell);
    const Vec<T> admitted = at.load(row.gates, 0) * at.load(row.gates, 2);
    const Vec<T> cell = simd::fma(at.load(row.gates, 1), previous, admitted);
    const Vec<T> squashed = simd::tanh(cell);
    at.store(cell, row.cell);
    at.store(at.load(row.gates, 3) * squashed, row.hidden);
    if (row.notes == nullptr) return;
    at.store(previous, row.notes, 0);
    at.store(squashed, row.notes, 1);
  });
}

template <Isa isa, class T>
void CellKernels<isa, T>::gru(const CellRow<T>& row) {
  for_units<T>(2 * row.units, [&](Units<T> at) {
    at.store(simd::sigmoid(at.load(row.gates) + at.load(row.from_state)), row.gates);
  });
  for_units<T>(row.units, [&](Units<T> at) {
    const Vec<T> recalled = at.load(row.from_state, 2);
    const Vec<T> reset = at.load(row.gates, 0);
    const Vec<T> candidate = simd::tanh(simd::fma(reset, recalled, at.load(row.gates, 2)));
    const Vec<T> keep = at.load(row.gates, 1);
    at.store(simd::fma(keep, at.load(row.hidden) - candidate, candidate), row.hidden);
    if (row.notes == nullptr) return;
    at.store(candidate, row.gates, 2);
    at.store(recalled, row.notes);
  });
}

template <Isa isa, class T>
void CellKernels<isa, T>::plain(const CellRow<T>& row, bool is_relu) {
  for_units<T>(row.units, [&](Units<T> at) {
    const Vec<T> sum = at.load(row.gates) + at.load(row.from_state);
    const Vec<T> hidden = is_relu ? simd::max(Vec<T>{}, sum) : simd::tanh(sum);
    at.store(hidden, row.gates);
    at.store(hidden, row.hidden);
  });
}

template <Isa isa, class T>
void CellKernels<isa, T>::add(T* state, const T* output, int64_t width) {
  for_units<T>(width, [&](Units<T> at) { at.store(at.load(state) + at.load(output), state); });
}

template <Isa isa, class T>
void CellKernels<isa, T>::lstm_backward(const CellGradientRow<T>& row) {
  for_units<T>(row.units, [&](Units<T> at) {
    const Vec<T> admit = at.load(row.gates, 0);
    const Vec<T> keep = at.load(row.gates, 1);
    const Vec<T> candidate = at.load(row.gates, 2);
    const Vec<T> emit = at.load(row.gates, 3);
    const Vec<T> squashed = at.load(row.notes, 1);
    const Vec<T> hidden = at.load(row.hidden);
    const Vec<T> cell = simd::fma(hidden * emit, tanh_slope(squashed), at.load(row.cell));
    at.store(cell * candidate * sigmoid_slope(admit), row.from_input, 0);
    at.store(cell * at.load(row.notes, 0) * sigmoid_slope(keep), row.from_input, 1);
    at.store(cell * admit * tanh_slope(candidate), row.from_input, 2);
    at.store(hidden * squashed * sigmoid_slope(emit), row.from_input, 3);
    at.store(cell * keep, row.cell);
  });
}

template <Isa isa, class T>
void CellKernels<isa, T>::gru_backward(const CellGradientRow<T>& row) {
  for_units<T>(row.units, [&](Units<T> at) {
    const Vec<T> reset = at.load(row.gates, 0);
    const Vec<T> keep = at.load(row.gates, 1);
    const Vec<T> candidate = at.load(row.gates, 2);
    const Vec<T> hidden = at.load(row.hidden);
    const Vec<T> candidate_sum = hidden * (1 - keep) * tanh_slope(candidate);
    const Vec<T> reset_sum = candidate_sum * at.load(row.notes) * sigmoid_slope(reset);
    const Vec<T> keep_sum = hidden * (at.load(row.previous) - candidate) * sigmoid_slope(keep);
    at.store(reset_sum, row.from_input, 0);
    at.store(keep_sum, row.from_input, 1);
    at.store(candidate_sum, row.from_input, 2);
    at.store(reset_sum, row.from_state, 0);
    at.store(keep_sum, row.from_state, 1);
    at.store(candidate_sum * reset, row.from_state, 2);
    at.store(hidden * keep, row.hidden);
  });
}

template <Isa isa, class T>
void CellKernels<isa, T>::plain_backward(const CellGradientRow<T>& row, bool is_relu) {
  for_units<T>(row.units, [&](Units<T> at) {
    const Vec<T> value = at.load(row.gates);
    const Vec<T> hidden = at.load(row.hidden);
    const Vec<T> through_relu = value <= 0 ? Vec<T>{} : hidden;
    at.store(is_relu ? through_relu : hidden * tanh_slope(value), row.from_input);
  });
}

template struct CellKernels<this_isa, float>;
#ifdef GLASS_ISA_BASELINE
template struct CellKernels<this_isa, double>;
#endif

}  // namespace glass::cpu
