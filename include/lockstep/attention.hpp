#pragma once

#include <optional>
#include <string>

#include "lockstep/layer.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// For `scaled_dot_product_attention`.
struct AttentionOptions {
  /// It broadcasts to the scores, `[..., queries, keys]`. A `boolean` mask is true where a query
  /// may attend to a key, and an `f32` one is added to the scores.
  Tensor mask{};
  /// Query i attends to the keys from 0 to i alone. It may be combined with a mask.
  bool causal = false;
  /// Left unset, it is 1 / sqrt(depth).
  std::optional<double> scale{};
};

/// softmax(query @ transpose(key) * scale) @ value, on `f32`. As in PyTorch, `query` is
/// `[..., queries, depth]`, `key` is `[..., keys, depth]` and `value` is `[..., keys, width]`, with
/// the same leading axes, usually batch and heads. A query that may attend to no key gives zeros.
Tensor scaled_dot_product_attention(const Operand& query, const Operand& key, const Operand& value,
                                    const AttentionOptions& options = {});

/// For `MultiHeadAttention`.
struct MultiHeadAttentionOptions {
  /// The width of each head's values; 0 is `key_dim`.
  std::int64_t value_dim = 0;
  /// The share of the attention weights that training drops.
  double dropout = 0;
  bool use_bias = true;
  /// What takes the place of the query's last axis in the result. Left empty, that axis stays.
  Shape output_shape{};
  /// As `AttentionOptions::causal`.
  bool use_causal_mask = false;
  Initializer initializer = glorot_uniform();
  /// On each kernel.
  Penalty penalty{};
  std::string name{};
};

/// Projects queries, keys and values to `num_heads` heads, attends in each, and projects the joined
/// heads back. Inputs are `[batch, tokens, features]`; several middle axes, such as an image's,
/// count as one of tokens.
///
/// One input attends to itself. Several are named "query", "value", "key" and "attention_mask", or
/// listed in that order, and the key is by default the value. The mask is `[batch, queries, keys]`
/// or `[batch, heads, queries, keys]`, where any size may be 1, and is 0 for a key to be ignored.
struct MultiHeadAttention : Layer {
  MultiHeadAttention(std::int64_t num_heads, std::int64_t key_dim,
                     const MultiHeadAttentionOptions& options = {},
                     Location where = Location::current());
};

}  // namespace lockstep

#pragma GCC visibility pop
