#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/attention.hpp"
#include "nn/built_in.hpp"
#include "nn/require.hpp"

namespace lockstep {
namespace {

/// In the order of a list of inputs.
const std::vector<std::string> roles = {"query", "value", "key", "attention_mask"};

/// The inputs by their roles, whether they came alone, as a list or by name.
Tensors by_role(const Tensors& inputs) {
  if (inputs.size() == 1) return {{"query", inputs.begin()->second}};
  Tensors known;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    for (const std::string& name : {roles[i], std::to_string(i)}) {
      if (const Tensor* input = inputs.find(name)) known.set(roles[i], *input);
    }
  }
  if (known.size() != inputs.size() || !known.contains("query")) {
    fail("it cannot take the inputs {}.", quoted_list(inputs.names()),
         Hint("Give a query, and then any of a value, a key and a mask: as a list, or named {}.",
              quoted_list(roles)));
  }
  return known;
}

Tensor as_tokens(const Tensor& x) {
  if (x.rank() < 3) {
    fail("it needs [batch, tokens, features], but got {}.", graph::describe(x),
         Hint("Reshape a single token to [batch, 1, features]."));
  }
  return reshape(x, {x.shape()[0], -1, x.shape()[-1]});
}

/// `boolean`, with an axis for the heads.
Tensor mask_for_heads(const Tensor& mask) {
  const Shape& shape = mask.shape();
  if (mask.rank() == 4) return cast(mask, boolean);
  if (mask.rank() != 3) {
    fail("its mask must be [batch, queries, keys], but is {}.", graph::describe(mask),
         Hint("Reshape a mask of the keys alone to [batch, 1, keys]."));
  }
  return reshape(cast(mask, boolean), {shape[0], 1, shape[1], shape[2]});
}

class MultiHeadAttentionModule : public SavableModule {
 public:
  MultiHeadAttentionModule(std::int64_t heads, std::int64_t key_dim,
                           MultiHeadAttentionOptions options)
      : heads_(heads), key_dim_(key_dim), options_(std::move(options)) {}
  explicit MultiHeadAttentionModule(LayerConfig& config)
      : heads_(config.take<std::int64_t>("num_heads")),
        key_dim_(config.take<std::int64_t>("key_dim")) {
    options_.value_dim = config.take("value_dim", options_.value_dim);
    options_.dropout = config.take("dropout", options_.dropout);
    options_.use_bias = config.take("use_bias", options_.use_bias);
    options_.output_shape = config.take("output_shape", options_.output_shape);
    options_.use_causal_mask = config.take("use_causal_mask", options_.use_causal_mask);
    options_.penalty = {config.take("l1", 0.0), config.take("l2", 0.0)};
  }

  [[nodiscard]] LayerConfig config() const override {
    return {{"num_heads", heads_},
            {"key_dim", key_dim_},
            {"value_dim", options_.value_dim},
            {"dropout", options_.dropout},
            {"use_bias", options_.use_bias},
            {"output_shape", options_.output_shape},
            {"use_causal_mask", options_.use_causal_mask},
            {"l1", options_.penalty.l1},
            {"l2", options_.penalty.l2}};
  }

  void validate() const override {
    require_positive("its number of heads", heads_);
    require_positive("its key_dim", key_dim_);
    require_not_negative("its value_dim", options_.value_dim);
    for (const std::int64_t size : options_.output_shape) {
      require_positive("each size of its output_shape", size);
    }
    require_below_one("its dropout", options_.dropout);
    require_not_negative("its L1 penalty", options_.penalty.l1);
    require_not_negative("its L2 penalty", options_.penalty.l2);
  }

  Tensors call_many(const Tensors& inputs) override {
    const Tensors given = by_role(inputs);
    const Tensor& query = given["query"];
    const Tensor& value = given.contains("value") ? given["value"] : query;
    const Tensor& key = given.contains("key") ? given["key"] : value;
    AttentionOptions attention{.causal = options_.use_causal_mask};
    if (const Tensor* mask = given.find("attention_mask")) attention.mask = mask_for_heads(*mask);

    const Tensor query_tokens = as_tokens(query);
    const Shape features =
        options_.output_shape.rank() > 0 ? options_.output_shape : Shape{query.shape()[-1]};
    if (!parts_) parts_ = make_parts(features.elements());
    const Tensor queries = split_heads(parts_->query(query_tokens), heads_);
    const Tensor keys = split_heads(parts_->key(as_tokens(key)), heads_);
    const Tensor values = split_heads(parts_->value(as_tokens(value)), heads_);
    const Tensor attended =
        training() && options_.dropout > 0
            ? matmul(parts_->dropout(attention_weights(queries, keys, attention)), values)
            : scaled_dot_product_attention(queries, keys, values, attention);

    std::vector<std::int64_t> dims(query.shape().begin(), query.shape().end() - 1);
    dims.insert(dims.end(), features.begin(), features.end());
    return {{only_output, reshape(parts_->output(join_heads(attended)), dims)}};
  }

 private:
  struct Parts {
    Dense query;
    Dense key;
    Dense value;
    Dropout dropout;
    Dense output;
  };

  [[nodiscard]] Parts make_parts(std::int64_t outputs) const {
    const auto projection = [&](std::int64_t units, const char* name) {
      return Dense(units, {.use_bias = options_.use_bias,
                           .initializer = options_.initializer,
                           .penalty = options_.penalty,
                           .name = name});
    };
    const std::int64_t value_dim = options_.value_dim > 0 ? options_.value_dim : key_dim_;
    return {projection(heads_ * key_dim_, "query"), projection(heads_ * key_dim_, "key"),
            projection(heads_ * value_dim, "value"), Dropout(options_.dropout),
            projection(outputs, "attention_output")};
  }

  std::int64_t heads_;
  std::int64_t key_dim_;
  MultiHeadAttentionOptions options_;
  /// Made at the first call, which tells the query's width.
  std::optional<Parts> parts_;
};

const bool registered = register_built_in<MultiHeadAttentionModule>("multi_head_attention");

}  // namespace

MultiHeadAttention::MultiHeadAttention(std::int64_t num_heads, std::int64_t key_dim,
                                       const MultiHeadAttentionOptions& options, Location where)
    : Layer(MultiHeadAttentionModule(num_heads, key_dim, options), options.name, where) {}

}  // namespace lockstep
