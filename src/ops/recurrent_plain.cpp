// A recurrent layer and its gradient in ordinary ops, a step at a time. Second derivatives and
// complex numbers come here; so should a reader who wants the equations.
#include <vector>

#include "generated/activation.h"
#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/elementary.h"
#include "generated/joining.h"
#include "generated/matmul.h"
#include "generated/recurrent.h"
#include "generated/reduction.h"
#include "generated/views.h"
#include "ops/operators.h"
#include "ops/recurrent.h"

namespace glass {
namespace {

// What one step was given and what it worked out.
struct Step {
  Tensor previous_hidden;
  Tensor previous_cell;
  Tensors gates;       // LSTM: admit, keep, candidate, emit. GRU: reset, keep, candidate
  Tensor recalled;     // GRU: what the reset gate scales
  Tensor unprojected;  // the new hidden state, before any projection
  Tensor hidden;
  Tensor cell;
};

// The state of all sequences. Gradients flow back through a pair of the same shape.
struct State {
  State first(int64_t count) const {
    const auto head = [&](const Tensor& all) {
      return all.defined() ? ops::narrow(all, 0, 0, count) : all;
    };
    return {head(hidden), head(cell)};
  }

  void replace_first(const State& rows) {
    const auto joined = [](const Tensor& head, const Tensor& all) {
      if (!all.defined()) return all;
      return ops::cat({head, ops::narrow(all, 0, head.size(0), all.size(0) - head.size(0))}, 0);
    };
    *this = {joined(rows.hidden, hidden), joined(rows.cell, cell)};
  }

  Tensor hidden;
  Tensor cell;
};

Step take_step(const RecurrentLayer& layer, const Tensor& from_input, const State& before) {
  const Tensor from_state = ops::linear(before.hidden, layer.hidden_weight, layer.hidden_bias);
  Step step{before.hidden, before.cell};
  if (layer.kind == CellKind::Lstm) {
    const Tensors sums = ops::chunk(from_input + from_state, 4, 1);
    step.gates = {ops::sigmoid(sums[0]), ops::sigmoid(sums[1]), ops::tanh(sums[2]),
                  ops::sigmoid(sums[3])};
    step.cell = step.gates[1] * before.cell + step.gates[0] * step.gates[2];
    step.unprojected = step.gates[3] * ops::tanh(step.cell);
  } else if (layer.kind == CellKind::Gru) {
    const Tensors seen = ops::chunk(from_input, 3, 1);
    const Tensors recalled = ops::chunk(from_state, 3, 1);
    const Tensor reset = ops::sigmoid(seen[0] + recalled[0]);
    const Tensor keep = ops::sigmoid(seen[1] + recalled[1]);
    const Tensor candidate = ops::tanh(seen[2] + reset * recalled[2]);
    step.gates = {reset, keep, candidate};
    step.recalled = recalled[2];
    step.unprojected = candidate + keep * (before.hidden - candidate);
  } else {
    const Tensor sum = from_input + from_state;
    step.unprojected = layer.kind == CellKind::Tanh ? ops::tanh(sum) : ops::relu(sum);
  }
  step.hidden = layer.projection.defined() ? ops::linear(step.unprojected, layer.projection)
                                           : step.unprojected;
  return step;
}

// Takes every step, and leaves the last state in `state`.
std::vector<Step> take_steps(const RecurrentLayer& layer, State& state) {
  const Tensors from_input = ops::split_with_sizes(
      ops::linear(layer.input, layer.input_weight, layer.input_bias), layer.batch_sizes, 0);
  std::vector<Step> steps(from_input.size());
  for (int64_t turn = 0; turn < from_input.size(); ++turn) {
    const int64_t at = layer.step_at(turn);
    steps[at] = take_step(layer, from_input[at], state.first(layer.batch_sizes[at]));
    state.replace_first({steps[at].hidden, steps[at].cell});
  }
  return steps;
}

// The gradients of the two products that fed a step, and of the state that it started from.
struct StepGradients {
  Tensor from_input;
  Tensor from_state;
  State before;
};

StepGradients step_back(const RecurrentLayer& layer, const Step& step, const State& after) {
  const auto sigmoid_slope = [](const Tensor& value) { return value * (1 - value); };
  const auto tanh_slope = [](const Tensor& value) { return 1 - value * value; };
  const Tensors& gates = step.gates;
  const Tensor grad =
      layer.projection.defined() ? ops::mm(after.hidden, layer.projection) : after.hidden;
  if (layer.kind == CellKind::Lstm) {
    const Tensor squashed = ops::tanh(step.cell);
    const Tensor cell = after.cell + grad * gates[3] * tanh_slope(squashed);
    const Tensor sums = ops::cat(
        {cell * gates[2] * sigmoid_slope(gates[0]),
         cell * step.previous_cell * sigmoid_slope(gates[1]),
         cell * gates[0] * tanh_slope(gates[2]), grad * squashed * sigmoid_slope(gates[3])},
        1);
    return {sums, sums, {ops::mm(sums, layer.hidden_weight), cell * gates[1]}};
  }
  if (layer.kind == CellKind::Gru) {
    const Tensor candidate = grad * (1 - gates[1]) * tanh_slope(gates[2]);
    const Tensor reset = candidate * step.recalled * sigmoid_slope(gates[0]);
    const Tensor keep = grad * (step.previous_hidden - gates[2]) * sigmoid_slope(gates[1]);
    const Tensor from_state = ops::cat({reset, keep, candidate * gates[0]}, 1);
    return {ops::cat({reset, keep, candidate}, 1),
            from_state,
            {ops::mm(from_state, layer.hidden_weight) + grad * gates[1]}};
  }
  const Tensor sum = layer.kind == CellKind::Tanh
                         ? grad * tanh_slope(step.hidden)
                         : ops::where(ops::le(step.hidden, 0.0), 0.0, grad);
  return {sum, sum, {ops::mm(sum, layer.hidden_weight)}};
}

Tensor all_rows(const std::vector<Step>& steps, Tensor Step::* member) {
  Tensors parts;
  for (const Step& step : steps) parts.push_back(step.*member);
  return ops::cat(parts, 0);
}

}  // namespace

std::array<Tensor, 3> plain_recurrent_layer(const RecurrentLayer& layer) {
  State state{layer.hidden, layer.cell};
  const std::vector<Step> steps = take_steps(layer, state);
  return {all_rows(steps, &Step::hidden), state.hidden, state.cell};
}

std::array<Tensor, 8> composite::recurrent_layer_backward(
    const Tensor& grad, const Tensor& grad_hidden, const Tensor& grad_cell,
    const Tensor& /*record*/, const Tensor& input, const Tensor& hidden, const Tensor& cell,
    const Tensor& input_weight, const Tensor& hidden_weight, const Tensor& input_bias,
    const Tensor& hidden_bias, const Tensor& projection, IntList batch_sizes, std::string_view kind,
    bool reverse, IntList /*wanted*/) {
  const RecurrentLayer layer{input,         hidden,          cell,        input_weight,
                             hidden_weight, input_bias,      hidden_bias, projection,
                             batch_sizes,   cell_kind(kind), reverse};
  layer.check_tensors();
  State state{hidden, cell};
  const std::vector<Step> steps = take_steps(layer, state);

  Tensors outputs = ops::split_with_sizes(grad, batch_sizes, 0);
  Tensors from_input(outputs.size());
  Tensors from_state(outputs.size());
  State flowing{grad_hidden, cell.defined() ? grad_cell : Tensor()};
  for (int64_t turn = outputs.size() - 1; turn >= 0; --turn) {
    const int64_t at = layer.step_at(turn);
    State after = flowing.first(batch_sizes[at]);
    after.hidden = outputs[at] = after.hidden + outputs[at];
    const StepGradients found = step_back(layer, steps[at], after);
    from_input[at] = found.from_input;
    from_state[at] = found.from_state;
    flowing.replace_first(found.before);
  }

  const Tensor input_side = ops::cat(from_input, 0);
  const Tensor state_side = ops::cat(from_state, 0);
  return {ops::mm(input_side, input_weight),
          flowing.hidden,
          flowing.cell,
          ops::mm(ops::t(input_side), input),
          ops::mm(ops::t(state_side), all_rows(steps, &Step::previous_hidden)),
          input_bias.defined() ? ops::sum(input_side, {0}) : Tensor(),
          hidden_bias.defined() ? ops::sum(state_side, {0}) : Tensor(),
          projection.defined()
              ? ops::mm(ops::t(ops::cat(outputs, 0)), all_rows(steps, &Step::unprojected))
              : Tensor()};
}

}  // namespace glass
