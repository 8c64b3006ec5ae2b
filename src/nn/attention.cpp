// Scaled dot-product attention (Vaswani et al. 2017, arXiv:1706.03762).
#include "nn/attention.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/ops/rules.hpp"
#include "lockstep/composite.hpp"

namespace lockstep {
namespace {

constexpr std::string_view op_name = "scaled_dot_product_attention";

/// Stands for a masked score. It is finite, so that a row of nothing else gives no NaN.
constexpr double lowest_score = -1e30;

void require_matching(const Tensor& query, const Tensor& key, const Tensor& value) {
  for (const Tensor& each : {query, key, value}) graph::require_dtype(op_name, each, {f32});
  if (query.rank() >= 2 && key.rank() >= 2 && value.rank() >= 2 &&
      query.shape().with(-2, 1) == key.shape().with(-2, 1) &&
      key.shape().with(-1, 1) == value.shape().with(-1, 1)) {
    return;
  }
  fail("the shapes in {} do not match: the query is {}, the key {} and the value {}.", op_name,
       graph::describe(query), graph::describe(key), graph::describe(value),
       Hint("It takes [..., queries, depth], [..., keys, depth] and [..., keys, width]."));
}

void require_fitting_mask(const Tensor& mask, const Shape& scores) {
  graph::require_dtype("an attention mask", mask, {boolean, f32});
  const std::vector<std::int64_t>& dims = mask.shape().dims();
  if (mask.rank() <= scores.rank() &&
      std::equal(dims.rbegin(), dims.rend(), scores.dims().rbegin(),
                 [](std::int64_t own, std::int64_t full) { return own == 1 || own == full; })) {
    return;
  }
  fail("the attention mask {} does not broadcast to the scores, {}.", graph::describe(mask),
       to_string(scores), Hint("Give it a size of 1 on each axis that it does not depend on."));
}

double scale_for(const Tensor& query, const AttentionOptions& options) {
  const double scale =
      options.scale.value_or(1 / std::sqrt(static_cast<double>(query.shape()[-1])));
  if (!std::isfinite(scale)) fail("the scale of attention must be finite, but is {}.", scale);
  return scale;
}

}  // namespace

Tensor attention_weights(const Tensor& query, const Tensor& key, const AttentionOptions& options) {
  // The queries take the scale, since they usually have fewer elements than the scores.
  Tensor scores = matmul(query * scale_for(query, options), transpose(key));
  Tensor allowed = options.mask;
  if (allowed.defined()) require_fitting_mask(allowed, scores.shape());
  if (allowed.defined() && allowed.dtype() == f32) {
    scores = scores + options.mask;
    allowed = options.mask != -std::numeric_limits<double>::infinity();
  }
  if (options.causal) {
    const Shape pairs{scores.shape()[-2], scores.shape()[-1]};
    const Tensor is_earlier = iota(pairs, 1) <= iota(pairs, 0);
    allowed = allowed.defined() ? allowed & is_earlier : is_earlier;
  }
  if (!allowed.defined()) return softmax(scores);
  const Tensor weights = softmax(select(allowed, scores, lowest_score));
  // Only a mask can leave a query without any key.
  return options.mask.defined() ? select(allowed, weights, 0) : weights;
}

Tensor scaled_dot_product_attention(const Operand& query, const Operand& key, const Operand& value,
                                    const AttentionOptions& options) {
  const CallSite site(query.where);
  std::vector inputs = {graph::tensor_of(query), graph::tensor_of(key), graph::tensor_of(value)};
  require_matching(inputs[0], inputs[1], inputs[2]);
  Tensor result = matmul(attention_weights(inputs[0], inputs[1], options), inputs[2]);
  if (options.mask.defined()) inputs.push_back(options.mask);
  mark_composite("lockstep.attention", inputs, {result},
                 {{"scale", scale_for(inputs[0], options)}, {"causal", options.causal ? 1 : 0}});
  return result;
}

Tensor split_heads(const Tensor& tokens, std::int64_t heads) {
  const Shape& shape = tokens.shape();
  return transpose(reshape(tokens, {shape[0], shape[1], heads, -1}), {0, 2, 1, 3});
}

Tensor join_heads(const Tensor& heads) {
  const Shape& shape = heads.shape();
  return reshape(transpose(heads, {0, 2, 1, 3}), {shape[0], shape[2], -1});
}

}  // namespace lockstep
