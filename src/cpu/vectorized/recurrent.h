// The gates of recurrent cells: all that a step does to one sequence between two matrix products.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

template <class T>
struct CellRow {
  int64_t units;
  T* gates;             // the input's product, which the gates' values replace
  const T* from_state;  // the hidden state's product
  // For the backward pass, or null. An LSTM notes its old cell state and the tanh of its new one,
  // and a GRU what its reset gate scaled.
  T* notes;
  T* hidden;  // updated, as is `cell`
  T* cell;
};

template <class T>
struct CellGradientRow {
  int64_t units;
  const T* gates;
  const T* notes;
  const T* previous;  // the hidden state before the step
  // The gradients of the state after the step. A GRU's `hidden` and an LSTM's `cell` become what
  // reaches the state before the step without passing through a product.
  T* hidden;
  T* cell;
  // The gradients of the two products. Only a GRU's differ, and only it writes `from_state`.
  T* from_input;
  T* from_state;
};

template <Isa isa, class T>
struct CellKernels {
  static void lstm(const CellRow<T>& row);
  static void gru(const CellRow<T>& row);
  static void plain(const CellRow<T>& row, bool is_relu);

  // The gradient of a step's output joins that of its state.
  static void add(T* state, const T* output, int64_t width);
  static void lstm_backward(const CellGradientRow<T>& row);
  static void gru_backward(const CellGradientRow<T>& row);
  static void plain_backward(const CellGradientRow<T>& row, bool is_relu);
};

}  // namespace glass::cpu
