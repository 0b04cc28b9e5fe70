// Attention: the checks of its arguments, their arrangement for the fused op, and its plain form.
#include "generated/attention.h"

#include <cmath>

#include "core/modes.h"
#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/factories.h"
#include "generated/matmul.h"
#include "generated/random.h"
#include "generated/reduction.h"
#include "generated/shaping.h"
#include "generated/softmax.h"
#include "generated/views.h"
#include "ops/operators.h"

namespace glass {
namespace {

constexpr double minus_infinity = -HUGE_VAL;

Dims joined(IntList first, IntList second) {
  Dims sizes = first;
  sizes.append(second);
  return sizes;
}

IntList batch_sizes(const Tensor& tensor) { return tensor.sizes().first(tensor.dim() - 2); }

Tensor transposed(const Tensor& matrices) { return ops::transpose(matrices, -2, -1); }

void check_inputs(const Tensor& query, const Tensor& key, const Tensor& value) {
  check(query.dim() >= 2 && key.dim() >= 2 && value.dim() >= 2,
        "query, key and value must be at least 2 dimensional, but have shapes {}, {} and {}",
        query.sizes(), key.sizes(), value.sizes());
  check(query.dtype() == key.dtype() && key.dtype() == value.dtype() && is_floating(query.dtype()),
        "query, key and value must have the same floating dtype, but are {}, {} and {}",
        query.dtype(), key.dtype(), value.dtype());
  check(query.size(-1) == key.size(-1),
        "query and key must have the same number of features, but have shapes {} and {}",
        query.sizes(), key.sizes());
  check(key.size(-2) == value.size(-2),
        "there must be one value for each key, but key and value have shapes {} and {}",
        key.sizes(), value.sizes());
}

void check_dropout(const Tensor& seed, double probability) {
  check(probability >= 0 && probability <= 1,
        "the dropout probability has to be between 0 and 1, but is {}", probability);
  check(!seed.defined() || (seed.dtype() == DType::Int64 && seed.numel() == 1),
        "the seed must be one int64");
}

// Laid out like `model` where that leaves each row dense, so that heads which were split from one
// projection can be merged again without a copy.
TensorSpec with_layout_of(const Tensor& model) {
  TensorSpec spec = TensorSpec::like(model);
  return spec.strides.back() == 1 ? spec : TensorSpec(model.sizes(), model.dtype());
}

// Gives each of `heads` heads its own copy of the head that its group shares.
Tensor repeat_heads(const Tensor& shared, int64_t heads) {
  if (shared.size(-3) == heads) return shared;
  const IntList batch = shared.sizes().first(shared.dim() - 3);
  const IntList matrix = shared.sizes().last(2);
  const Dims groups = joined(joined(batch, {shared.size(-3), heads / shared.size(-3)}), matrix);
  return ops::reshape(ops::expand(ops::unsqueeze(shared, -3), groups),
                      joined(joined(batch, {heads}), matrix));
}

// The gradient of `repeat_heads`, for [batch, head, position, feature].
Tensor sum_groups(const Tensor& grad, int64_t shared_heads) {
  const Dims groups{grad.size(0), shared_heads, grad.size(1) / shared_heads, grad.size(2),
                    grad.size(3)};
  return ops::sum(ops::reshape(grad, groups), {2});
}

// [batch, head, position, feature], from any batch dimensions that broadcast to `batch`.
Tensor as_heads(const Tensor& tensor, IntList batch, int64_t heads) {
  const IntList outer = batch.first(batch.empty() ? 0 : batch.size() - 1);
  const IntList matrix = tensor.sizes().last(2);
  const Dims full = joined(joined(outer, {heads}), matrix);
  const Tensor expanded = tensor.sizes() == full ? tensor : ops::expand(tensor, full);
  return full.size() == 4 ? expanded
                          : ops::reshape(expanded, joined({element_count(outer), heads}, matrix));
}

// The mask as numbers to add to the scores, with as many dimensions as they have.
Tensor additive_mask(const Tensor& mask, const Tensor& query, IntList scores) {
  check(mask.dtype() == DType::Bool || mask.dtype() == DType::Float32 ||
            mask.dtype() == query.dtype(),
        "attn_mask must be bool, float32 or {} like the query, but is {}", query.dtype(),
        mask.dtype());
  check(is_expandable(mask.sizes(), scores),
        "attn_mask has shape {}, which does not broadcast to the scores' shape {}", mask.sizes(),
        scores);
  const DType dtype = compute_dtype(query.dtype());
  const Tensor numbers =
      mask.dtype() == DType::Bool
          ? ops::where(mask, Tensor::scalar(0, dtype, mask.device()), minus_infinity)
          : ops::to(mask, dtype);
  return ops::view(numbers, joined(Dims(scores.size() - mask.dim(), 1), mask.sizes()));
}

// The softmax of the scores, in the compute dtype. A query that sees no key gets zeros.
Tensor plain_weights(const Tensor& query, const Tensor& key, const Tensor& mask, bool is_causal,
                     double scale) {
  Tensor scores = ops::matmul(query * scale, transposed(key));
  if (mask.defined()) scores = scores + mask;
  if (is_causal) {
    const Tensor everything = Tensor::scalar(true, DType::Bool, query.device());
    scores = ops::where(ops::tril(ops::expand(everything, scores.sizes().last(2))), scores,
                        minus_infinity);
  }
  if (!mask.defined()) return ops::softmax(scores, -1);
  const Tensor blind = ops::all(ops::eq(scores, minus_infinity), {-1}, true);
  return ops::where(blind, 0.0, ops::softmax(ops::where(blind, 0.0, scores), -1));
}

Tensor widened(const Tensor& tensor) { return ops::to(tensor, compute_dtype(tensor.dtype())); }

Tensor dropped(const Tensor& weights, const Tensor& seed, double probability) {
  if (probability == 0) return weights;
  return weights * ops::_attention_dropout(seed, weights.sizes(), probability, weights.dtype());
}

}  // namespace

namespace shape {

std::array<TensorSpec, 2> fused_attention(const Tensor& query, const Tensor& key,
                                          const Tensor& value, const Tensor& mask,
                                          const Tensor& seed, double dropout_p, bool /*is_causal*/,
                                          double /*scale*/) {
  check_inputs(query, key, value);
  check_dropout(seed, dropout_p);
  check(query.dim() == 4 && batch_sizes(key).size() == 2 &&
            batch_sizes(key) == batch_sizes(value) && query.numel() > 0 && value.numel() > 0 &&
            query.size(0) == key.size(0) && query.size(1) % key.size(1) == 0,
        "expected [batch, head, position, feature] with no size of 0, but got shapes {}, {} and {}",
        query.sizes(), key.sizes(), value.sizes());
  const IntList queries = query.sizes().first(3);
  const DType dtype = compute_dtype(query.dtype());
  if (mask.defined()) {
    check(mask.dim() == 4 && mask.dtype() == dtype &&
              is_expandable(mask.sizes(), joined(queries, {key.size(2)})),
          "a {} mask of shape {} does not suit a query of shape {} and a key of shape {}",
          mask.dtype(), mask.sizes(), query.sizes(), key.sizes());
  }
  const bool like_query =
      value.size(3) == query.size(3) && key.stride(3) == 1 && value.stride(3) == 1;
  return {like_query ? with_layout_of(query)
                     : TensorSpec(joined(queries, {value.size(3)}), query.dtype()),
          TensorSpec(joined(queries, {2}), dtype)};
}

std::array<TensorSpec, 3> fused_attention_backward(const Tensor& grad, const Tensor& query,
                                                   const Tensor& key, const Tensor& value,
                                                   const Tensor& mask, const Tensor& seed,
                                                   const Tensor& output, const Tensor& statistics,
                                                   double dropout_p, bool is_causal, double scale) {
  const auto specs = fused_attention(query, key, value, mask, seed, dropout_p, is_causal, scale);
  const auto check_like = [](const char* name, const Tensor& tensor, const TensorSpec& spec) {
    check(tensor.sizes() == spec.sizes && tensor.dtype() == spec.dtype,
          "{} must be {} of shape {}, but is {} of shape {}", name, spec.dtype, IntList(spec.sizes),
          tensor.dtype(), tensor.sizes());
  };
  check_like("grad", grad, specs[0]);
  check_like("output", output, specs[0]);
  check_like("statistics", statistics, specs[1]);
  return {with_layout_of(query), with_layout_of(key), with_layout_of(value)};
}

TensorSpec attention_dropout(const Tensor& seed, IntList size, double dropout_p, DType dtype) {
  check_dropout(seed, dropout_p);
  check(!size.empty(), "the weights must have at least one dimension");
  return {size, dtype};
}

}  // namespace shape

namespace composite {

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const Tensor& attn_mask, double dropout_p, bool is_causal,
                                    std::optional<double> scale, bool enable_gqa) {
  check_inputs(query, key, value);
  check_dropout({}, dropout_p);
  // The batch dimensions of key or value, as if each query head had its own.
  const auto ungrouped = [&](const Tensor& shared) {
    Dims sizes = batch_sizes(shared);
    if (!enable_gqa) return sizes;
    check(shared.size(-3) == query.size(-3) ||
              (shared.size(-3) > 0 && query.size(-3) % shared.size(-3) == 0),
          "the {} heads of key or value must divide the {} heads of query", shared.size(-3),
          query.size(-3));
    sizes.back() = query.size(-3);
    return sizes;
  };
  const Dims scored = broadcast_sizes(batch_sizes(query), ungrouped(key));
  const Dims batch = broadcast_sizes(scored, ungrouped(value));
  const Tensor mask =
      attn_mask.defined()
          ? additive_mask(attn_mask, query, joined(scored, {query.size(-2), key.size(-2)}))
          : Tensor();
  const double factor = scale.value_or(1 / std::sqrt(static_cast<double>(query.size(-1))));
  const Tensor seed =
      dropout_p > 0 ? ops::random_(ops::new_empty(query, {}, DType::Int64)) : Tensor();

  const auto heads_of = [](const Tensor& tensor) { return tensor.dim() > 2 ? tensor.size(-3) : 1; };
  const int64_t heads = batch.empty() ? 1 : batch.back();
  const bool learns_mask = mask.defined() && mask.requires_grad() && modes().grad_enabled;
  if (learns_mask || query.numel() == 0 || key.numel() == 0 || value.numel() == 0 ||
      heads_of(key) != heads_of(value)) {
    const auto per_head = [&](const Tensor& shared) {
      return widened(enable_gqa ? repeat_heads(shared, heads) : shared);
    };
    const Tensor weights = plain_weights(widened(query), per_head(key), mask, is_causal, factor);
    return ops::to(ops::matmul(dropped(weights, seed, dropout_p), per_head(value)), query.dtype());
  }

  Tensor output =
      ops::_fused_attention(as_heads(query, batch, heads), as_heads(key, batch, heads_of(key)),
                            as_heads(value, batch, heads_of(key)),
                            mask.defined() && (mask.dim() != 4 || batch.size() != 2)
                                ? as_heads(mask, batch, heads_of(mask))
                                : mask,
                            seed, dropout_p, is_causal, factor)[0];
  if (batch.size() == 2) return output;
  return ops::_unsafe_view(ops::contiguous(output), joined(batch, output.sizes().last(2)));
}

std::array<Tensor, 3> attention_backward(const Tensor& grad, const Tensor& query, const Tensor& key,
                                         const Tensor& value, const Tensor& mask,
                                         const Tensor& seed, const Tensor& /*output*/,
                                         const Tensor& /*statistics*/, double dropout_p,
                                         bool is_causal, double scale) {
  const Tensor queries = widened(query);
  const Tensor keys = widened(repeat_heads(key, query.size(1)));
  const Tensor values = widened(repeat_heads(value, query.size(1)));
  const Tensor output_grad = widened(grad);
  const Tensor weights = plain_weights(queries, keys, mask, is_causal, scale);
  const Tensor weights_grad =
      dropped(ops::matmul(output_grad, transposed(values)), seed, dropout_p);
  const Tensor scores_grad = ops::_softmax_backward(weights_grad, weights, 3) * scale;
  const Tensor keys_grad = ops::matmul(transposed(scores_grad), queries);
  const Tensor values_grad =
      ops::matmul(transposed(dropped(weights, seed, dropout_p)), output_grad);
  return {ops::to(ops::matmul(scores_grad, keys), query.dtype()),
          ops::to(sum_groups(keys_grad, key.size(1)), query.dtype()),
          ops::to(sum_groups(values_grad, key.size(1)), query.dtype())};
}

}  // namespace composite
}  // namespace glass
