#pragma once

#include "lockstep/attention.hpp"

namespace lockstep {

/// How much each query takes of each value: the softmax of `scaled_dot_product_attention`.
Tensor attention_weights(const Tensor& query, const Tensor& key, const AttentionOptions& options);

/// From `[batch, tokens, heads * depth]` to `[batch, heads, tokens, depth]`, and back.
Tensor split_heads(const Tensor& tokens, std::int64_t heads);
Tensor join_heads(const Tensor& heads);

}  // namespace lockstep
