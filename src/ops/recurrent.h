// One recurrent layer in one direction, as its shape rule, kernel and plain form all see it.
//
// Note [Sequences are packed rows]
// A batch is a matrix with the rows of step 0, then those of step 1, and so on. Step t has
// `batch_sizes[t]` rows, which belong to the first so many sequences. A step updates just those
// rows of the state, so sequences of any lengths need no mask in either direction.
#pragma once

#include <string_view>

#include "core/tensor.h"

namespace glass {

enum class CellKind : uint8_t { Lstm, Gru, Tanh, Relu };

// From "lstm", "gru", "tanh" or "relu".
CellKind cell_kind(std::string_view name);

constexpr int64_t gate_count(CellKind kind) {
  if (kind == CellKind::Lstm) return 4;
  return kind == CellKind::Gru ? 3 : 1;
}

struct RecurrentLayer {
  // Throws unless the tensors suit each other.
  void check_tensors() const;

  int64_t rows() const { return input.size(0); }
  int64_t batch() const { return hidden.size(0); }
  int64_t gates_width() const { return hidden_weight.size(0); }
  int64_t units() const { return gates_width() / gate_count(kind); }
  // As many as the units, unless there is a projection.
  int64_t state_width() const { return hidden_weight.size(1); }
  // The step that is taken after `turn` others.
  int64_t step_at(int64_t turn) const { return reverse ? batch_sizes.size() - 1 - turn : turn; }

  // A row of the record holds its gates, its cell's notes (see cpu/vectorized/recurrent.h), the
  // state that it started from, and, if there is a projection, the state that went into that.
  int64_t previous_column() const {
    if (kind == CellKind::Lstm) return gates_width() + 2 * units();
    return gates_width() + (kind == CellKind::Gru ? units() : 0);
  }
  int64_t unprojected_column() const { return previous_column() + state_width(); }
  int64_t record_width() const {
    return unprojected_column() + (projection.defined() ? units() : 0);
  }

  Tensor input;
  Tensor hidden;
  Tensor cell;
  Tensor input_weight;
  Tensor hidden_weight;
  Tensor input_bias;
  Tensor hidden_bias;
  Tensor projection;
  IntList batch_sizes;
  CellKind kind;
  bool reverse;
};

// The output, the last hidden state and the last cell state, from ordinary ops.
std::array<Tensor, 3> plain_recurrent_layer(const RecurrentLayer& layer);

}  // namespace glass
