// The time loop of a recurrent layer. A step is the hidden state's product and one kernel for the
// gates. The input's product and each weight's gradient are single products over all steps.
#include "ops/recurrent.h"

#include "core/function_ref.h"
#include "cuda/copy.h"
#include "cuda/gemm.h"
#include "cuda/kernels/recurrent.h"
#include "cuda/launch.h"
#include "generated/arithmetic.h"
#include "generated/cuda/recurrent.h"
#include "generated/reduction.h"
#include "generated/views.h"

namespace glass::cuda {
namespace {

bool may_use_tf32(const RecurrentLayer& layer) {
  if (is_half(layer.input.dtype())) return true;  // TF32 holds either half type exactly
  // A single step may be a cell's, which follows the setting for matrix products.
  return library_settings.recurrent_tf32 &&
         (layer.batch_sizes.size() > 1 || library_settings.matmul_tf32);
}

// A layer in its compute dtype, with weights that cuBLAS can read as they lie.
struct Layer : RecurrentLayer {
  explicit Layer(const RecurrentLayer& given)
      : RecurrentLayer(given),
        dtype(compute_dtype(given.input.dtype())),
        allows_tf32(may_use_tf32(given)) {
    for (Tensor* matrix : {&input, &input_weight, &hidden_weight, &projection}) {
      if (matrix->defined()) *matrix = as_factor(converted(*matrix, dtype));
    }
  }

  void multiply(const Tensor& result, const Tensor& left, const Tensor& right,
                double beta = 0) const {
    gemm(result, left, right, {.beta = beta, .allows_tf32 = allows_tf32});
  }

  KernelName kernel_for(const char* expression) const {
    constexpr const char* cells[] = {"Lstm", "Gru", "Plain<false>", "Plain<true>"};
    return kernel("recurrent.cu", expression, cells[static_cast<int>(kind)], dtype);
  }

  void for_steps(bool backward, FunctionRef<void(const RecurrentStep&)> visit) const {
    const bool descends = backward != reverse;
    RecurrentStep step{0,
                       descends ? rows() : 0,
                       units(),
                       record_width(),
                       previous_column(),
                       unprojected_column(),
                       projection.defined()};
    for (int64_t turn = 0; turn < batch_sizes.size(); ++turn) {
      step.sequences = batch_sizes[descends ? batch_sizes.size() - 1 - turn : turn];
      if (descends) step.first_row -= step.sequences;
      visit(step);
      if (!descends) step.first_row += step.sequences;
    }
  }

  // A contiguous copy in the compute dtype, which the steps may change.
  Tensor state_from(const Tensor& first) const {
    if (!first.defined()) return {};
    Tensor state = scratch(first.sizes(), dtype);
    copy_elements(state, first);
    return state;
  }

  // Where to compute a result.
  Tensor stand_in(const Tensor& result) const {
    return result.dtype() == dtype ? result : scratch(result.sizes(), dtype);
  }

  Tensor previous_states(const Tensor& record) const {
    return ops::narrow(record, 1, previous_column(), state_width());
  }
  Tensor unprojected_states(const Tensor& record) const {
    return ops::narrow(record, 1, unprojected_column(), units());
  }

  DType dtype;
  bool allows_tf32;
};

// A step's part of a matrix that has a row for each sequence, or one for each packed row.
Tensor sequences_of(const Tensor& matrix, const RecurrentStep& step) {
  return ops::narrow(matrix, 0, 0, step.sequences);
}
Tensor rows_of(const Tensor& matrix, const RecurrentStep& step) {
  return ops::narrow(matrix, 0, step.first_row, step.sequences);
}

void deliver(const Tensor& result, const Tensor& computed) {
  if (result.defined() && !result.is(computed)) copy_elements(result, computed);
}

void deliver_product(const Layer& layer, const Tensor& result, const Tensor& left,
                     const Tensor& right) {
  if (!result.defined()) return;
  const Tensor product = layer.stand_in(result);
  layer.multiply(product, left, right);
  deliver(result, product);
}

}  // namespace

void recurrent_layer(const Tensor& output, const Tensor& last_hidden, const Tensor& last_cell,
                     const Tensor& record, const Tensor& input, const Tensor& hidden,
                     const Tensor& cell, const Tensor& input_weight, const Tensor& hidden_weight,
                     const Tensor& input_bias, const Tensor& hidden_bias, const Tensor& projection,
                     IntList batch_sizes, std::string_view kind, bool reverse, bool keeps_record) {
  const Layer layer({input, hidden, cell, input_weight, hidden_weight, input_bias, hidden_bias,
                     projection, batch_sizes, cell_kind(kind), reverse});
  const Tensor notes =
      keeps_record ? record : scratch({layer.rows(), layer.record_width()}, layer.dtype);
  layer.multiply(ops::narrow(notes, 1, 0, layer.gates_width()), layer.input,
                 transposed(layer.input_weight));

  const Tensor outputs = layer.stand_in(output);
  const Tensor hiddens = layer.state_from(hidden), cells = layer.state_from(cell);
  const Tensor from_state = scratch({layer.batch(), layer.gates_width()}, layer.dtype);
  const Tensor seen_bias = contiguous(input_bias, layer.dtype);
  const Tensor recalled_bias = contiguous(hidden_bias, layer.dtype);
  const Tensor recall = transposed(layer.hidden_weight);
  const KernelName gates = layer.kernel_for("take_step<{}, {}>");
  layer.for_steps(/*backward=*/false, [&](const RecurrentStep& step) {
    const Tensor state = sequences_of(hiddens, step);
    layer.multiply(sequences_of(from_state, step), state, recall);
    launch(gates, grid_for(step.sequences * step.units), notes, outputs, hiddens, cells, from_state,
           seen_bias, recalled_bias, step);
    if (!step.projects) return;
    copy_elements(rows_of(layer.previous_states(notes), step), state);
    layer.multiply(state, rows_of(layer.unprojected_states(notes), step),
                   transposed(layer.projection));
    copy_elements(rows_of(outputs, step), state);
  });
  deliver(output, outputs);
  deliver(last_hidden, hiddens);
  deliver(last_cell, cells);
}

void recurrent_layer_backward(const Tensor& input_grad, const Tensor& hidden_grad,
                              const Tensor& cell_grad, const Tensor& input_weight_grad,
                              const Tensor& hidden_weight_grad, const Tensor& input_bias_grad,
                              const Tensor& hidden_bias_grad, const Tensor& projection_grad,
                              const Tensor& grad, const Tensor& grad_hidden,
                              const Tensor& grad_cell, const Tensor& record, const Tensor& input,
                              const Tensor& hidden, const Tensor& cell, const Tensor& input_weight,
                              const Tensor& hidden_weight, const Tensor& input_bias,
                              const Tensor& hidden_bias, const Tensor& projection,
                              IntList batch_sizes, std::string_view kind, bool reverse,
                              IntList /*wanted*/) {
  const Layer layer({input, hidden, cell, input_weight, hidden_weight, input_bias, hidden_bias,
                     projection, batch_sizes, cell_kind(kind), reverse});
  const bool is_gru = layer.kind == CellKind::Gru;
  const Tensor notes = contiguous(record);
  // With a projection, each row also collects what flows back from the later steps.
  const Tensor outputs =
      projection.defined() ? layer.state_from(grad) : contiguous(grad, layer.dtype);
  const Tensor hiddens = layer.state_from(grad_hidden);
  const Tensor cells = cell.defined() ? layer.state_from(grad_cell) : Tensor();
  const Tensor unprojected =
      projection.defined() ? scratch({layer.batch(), layer.units()}, layer.dtype) : hiddens;
  // The gradients of the two products, which differ only in a GRU.
  const Tensor from_input = scratch({layer.rows(), layer.gates_width()}, layer.dtype);
  const Tensor from_state = is_gru ? scratch(from_input.sizes(), layer.dtype) : from_input;

  const KernelName gates = layer.kernel_for("take_step_back<{}, {}>");
  layer.for_steps(/*backward=*/true, [&](const RecurrentStep& step) {
    const Tensor state = sequences_of(hiddens, step);
    if (step.projects) {
      layer.multiply(sequences_of(unprojected, step), ops::add_(rows_of(outputs, step), state),
                     layer.projection);
    }
    launch(gates, grid_for(step.sequences * step.units), from_input, from_state, unprojected, cells,
           outputs, notes, step);
    layer.multiply(state, rows_of(from_state, step), layer.hidden_weight, is_gru ? 1 : 0);
  });

  deliver(hidden_grad, hiddens);
  deliver(cell_grad, cells);
  deliver_product(layer, input_grad, from_input, layer.input_weight);
  deliver_product(layer, input_weight_grad, transposed(from_input), layer.input);
  deliver_product(layer, hidden_weight_grad, transposed(from_state), layer.previous_states(notes));
  if (projection_grad.defined()) {
    deliver_product(layer, projection_grad, transposed(outputs), layer.unprojected_states(notes));
  }
  if (input_bias_grad.defined()) deliver(input_bias_grad, ops::sum(from_input, {0}));
  if (hidden_bias_grad.defined()) deliver(hidden_bias_grad, ops::sum(from_state, {0}));
}

}  // namespace glass::cuda
