// All that the engine uses of oneDNN, whose 2.x and 3.x interfaces both work. Each of our threads
// runs a primitive of its own on a share of the batch, so OpenMP never starts a thread: its team
// would compete with the pool for the cores, and would hang in a forked child.
#include <omp.h>

#include <array>
#include <oneapi/dnnl/dnnl.hpp>

#include "backend/cpu/conv/conv.hpp"
#include "backend/cpu/gemm/matmul.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/simd.hpp"
#include "core/call_site.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::cpu {
namespace {

using Description = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Element = dnnl::memory::data_type;
using Tag = dnnl::memory::format_tag;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

/// Keeps oneDNN to the calling thread for as long as it lives.
class OneThread {
 public:
  OneThread() : outer_(omp_get_max_threads()) { omp_set_num_threads(1); }
  ~OneThread() { omp_set_num_threads(outer_); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;

 private:
  int outer_;
};

dnnl::primitive_attr with_our_scratchpad() {
  dnnl::primitive_attr options;
  options.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return options;
}

/// The dtypes of a node's two operands and its result. Every array of three here has that order.
std::array<Element, 3> elements_of(const Graph& graph, Id id) {
  const auto of = [&](Id each) {
    return graph[each].type.dtype == bf16 ? Element::bf16 : Element::f32;
  };
  return {of(graph[id].operands[0]), of(graph[id].operands[1]), of(id)};
}

/// A primitive for one share of the batch. Activations are used as they lie. The weights, or their
/// gradient, go through a copy in the layout and the dtype that oneDNN asks for.
struct Primitive {
  dnnl::primitive_desc chosen;
  std::array<int, 3> arguments;
  std::array<Description, 3> plain;
  /// Which of the three is copied, and to what.
  int copied;
  Description blocked;
};

Primitive conv_primitive(const Conv& conv) {
  using Forward = dnnl::convolution_forward::primitive_desc;
  using ToInput = dnnl::convolution_backward_data::primitive_desc;
  using ToKernel = dnnl::convolution_backward_weights::primitive_desc;
  constexpr auto direct = dnnl::algorithm::convolution_direct;
  constexpr auto training = dnnl::prop_kind::forward_training;
  const graph::Window& window = conv.window;
  const Dims stride = {window.stride.height, window.stride.width};
  const Dims gaps = {window.dilation.height - 1, window.dilation.width - 1};
  const Dims before = {window.padding.top, window.padding.left};
  const Dims after = {window.padding.bottom, window.padding.right};
  Dims dims = {conv.kernel[3] / window.groups, conv.kernel[2], conv.kernel[0], conv.kernel[1]};
  if (window.groups > 1) dims.insert(dims.begin(), window.groups);
  const auto images = [](const Shape& shape, Element element) {
    return Description({shape[0], shape[3], shape[1], shape[2]}, element, Tag::nhwc);
  };
  const auto kernel = [&](Element element) {
    return Description(dims, element, window.groups > 1 ? Tag::hwigo : Tag::hwio);
  };
  const auto describe = [&]<class Pass>(std::type_identity<Pass>, const Description& x,
                                        const Description& w, const Description& y,
                                        const auto&... hint) {
    const dnnl::primitive_attr options = with_our_scratchpad();
#if DNNL_VERSION_MAJOR >= 3
    if constexpr (sizeof...(hint) == 0) {
      return Pass(engine(), training, direct, x, w, y, stride, gaps, before, after, options);
    } else {
      return Pass(engine(), direct, x, w, y, stride, gaps, before, after, hint..., options);
    }
#else
    if constexpr (sizeof...(hint) == 0) {
      return Pass({training, direct, x, w, y, stride, gaps, before, after}, options, engine());
    } else {
      return Pass({direct, x, w, y, stride, gaps, before, after}, options, engine(), hint...);
    }
#endif
  };

  const auto [first, second, result] = elements_of(conv.graph, conv.id);
  const Description x = images(conv.input, first);
  const Description w(dims, first, Tag::any);
  const Description y = images(conv.output, conv.op == Op::conv ? result : first);
  const Forward forward = describe(std::type_identity<Forward>(), x, w, y);
  if (conv.op == Op::conv) {
    return {forward,
            {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST},
            {x, kernel(second), y},
            1,
            forward.weights_desc()};
  }
  if (conv.op == Op::conv_input_grad) {
    const Description dx = images(conv.input, result);
    const ToInput pass = describe(std::type_identity<ToInput>(), dx, w, y, forward);
    return {pass,
            {DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_SRC},
            {y, kernel(second), dx},
            1,
            pass.weights_desc()};
  }
  const ToKernel pass =
      describe(std::type_identity<ToKernel>(), x, {dims, result, Tag::any}, y, forward);
  return {pass,
          {DNNL_ARG_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_WEIGHTS},
          {x, y, kernel(result)},
          2,
          pass.diff_weights_desc()};
}

Primitive matmul_primitive(const Matmul& matmul, const std::array<Element, 3>& elements) {
  const auto [m, n, k] = matmul.size;
  const auto layout = [](bool transposed) { return transposed ? Tag::acb : Tag::abc; };
  const Description a({matmul.count, m, k}, elements[0], layout(matmul.a_transposed));
  const Description b({matmul.count, k, n}, elements[1], layout(matmul.b_transposed));
  const Description any({matmul.count, k, n}, elements[0], Tag::any);
  const Description out({matmul.count, m, n}, elements[2], Tag::abc);
#if DNNL_VERSION_MAJOR >= 3
  const dnnl::matmul::primitive_desc chosen(engine(), a, any, out, with_our_scratchpad());
#else
  const dnnl::matmul::primitive_desc chosen({a, any, out}, with_our_scratchpad(), engine());
#endif
  return {chosen,
          {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST},
          {a, b, out},
          1,
          chosen.weights_desc()};
}

/// How a node comes apart. Its first operand is always cut into `items` along the first axis.
struct Batch {
  std::int64_t items;
  bool cuts_second;
  /// Whether the result is a sum over the items, in f32. If not, it is cut too.
  bool sums;
};

class OnednnKernel : public Kernel {
 public:
  /// `make` gives the primitive for a number of items.
  template <class Make>
  OnednnKernel(const Graph& graph, Id id, Batch batch, int threads, const Make& make)
      : Kernel(graph, id), batch_(batch), result_count_(graph[id].type.shape.elements()) {
    const auto item_size = [&](Id value) { return graph[value].type.byte_size() / batch.items; };
    item_sizes_ = {item_size(reads[0]), batch.cuts_second ? item_size(reads[1]) : 0,
                   batch.sums ? 0 : item_size(id)};
    const OneThread one;
    const int parts =
        parts_for(batch.items, graph[reads[0]].type.shape.elements() + result_count_, threads);
    for (int part = 0; part < parts; ++part) {
      add_share(make(batch.items * (part + 1) / parts - batch.items * part / parts));
    }
  }

  void run(const Memory& memory) override {
    const int parts = static_cast<int>(shares_.size());
    for_each_part(parts, batch_.items, [&](int part, std::int64_t begin, std::int64_t) {
      run_share(memory, part, begin);
    });
    if (!batch_.sums || parts == 1) return;
    for_each_part(parts_for(result_count_, result_count_ * parts, parts), result_count_,
                  [&](int, std::int64_t begin, std::int64_t end) {
                    for (const Share& share : std::span(shares_).subspan(1)) {
                      simd::add_to(memory.floats(writes[0]) + begin,
                                   reinterpret_cast<float*>(memory.scratch + share.sum) + begin,
                                   end - begin);
                    }
                  });
  }

 private:
  struct Share {
    Primitive primitive;
    dnnl::primitive compute;
    dnnl::reorder copy;
    /// Offsets into the scratch memory.
    std::size_t blocked;
    std::size_t scratchpad;
    std::size_t sum;
  };

  void add_share(const Primitive& primitive) {
    const auto reserve = [&](std::size_t size) {
      return std::exchange(scratch_size, scratch_size + aligned(size));
    };
    const dnnl::memory plain(primitive.plain[primitive.copied], engine(), DNNL_MEMORY_NONE);
    const dnnl::memory blocked(primitive.blocked, engine(), DNNL_MEMORY_NONE);
    shares_.push_back(
        {primitive, dnnl::primitive(primitive.chosen.get()),
         primitive.copied == 2 ? dnnl::reorder(blocked, plain) : dnnl::reorder(plain, blocked),
         reserve(primitive.blocked.get_size()),
         reserve(primitive.chosen.scratchpad_desc().get_size()),
         reserve(batch_.sums && !shares_.empty() ? result_count_ * sizeof(float) : 0)});
  }

  void run_share(const Memory& memory, int part, std::int64_t first) const {
    const OneThread one;
    const Share& share = shares_[part];
    const Primitive& primitive = share.primitive;
    std::array addresses = {memory.values[reads[0]], memory.values[reads[1]],
                            memory.values[writes[0]]};
    if (batch_.sums && part > 0) addresses[2] = memory.scratch + share.sum;
    std::unordered_map<int, dnnl::memory> arguments;
    for (int i = 0; i < 3; ++i) {
      arguments[primitive.arguments[i]] =
          dnnl::memory(primitive.plain[i], engine(), addresses[i] + first * item_sizes_[i]);
    }
    arguments[DNNL_ARG_SCRATCHPAD] = dnnl::memory(primitive.chosen.scratchpad_desc(), engine(),
                                                  memory.scratch + share.scratchpad);
    dnnl::memory blocked(primitive.blocked, engine(), memory.scratch + share.blocked);
    dnnl::memory plain = std::exchange(arguments[primitive.arguments[primitive.copied]], blocked);
    dnnl::stream stream(engine());
    if (primitive.copied != 2) share.copy.execute(stream, plain, blocked);
    share.compute.execute(stream, arguments);
    if (primitive.copied == 2) share.copy.execute(stream, blocked, plain);
    stream.wait();
  }

  Batch batch_;
  std::int64_t result_count_;
  /// The bytes for one item, or 0 for what is not cut.
  std::array<std::size_t, 3> item_sizes_;
  std::vector<Share> shares_;
};

/// Blames the node's line for what oneDNN cannot do.
template <class Make>
std::unique_ptr<Kernel> make_kernel(const Graph& graph, Id id, Batch batch, int threads,
                                    const Make& make) {
  try {
    return std::make_unique<OnednnKernel>(graph, id, batch, threads, make);
  } catch (const dnnl::error& error) {
    const Node& node = graph[id];
    const CallSite site(node.origin.where);
    fail(ErrorKind::backend, "oneDNN has no {} of {} and {}: {}.", graph::name_of(node.op),
         to_string(graph[node.operands[0]].type), to_string(graph[node.operands[1]].type),
         error.what());
  }
}

}  // namespace

std::unique_ptr<Kernel> make_onednn_conv(const Conv& conv, int threads) {
  const bool sums = conv.op == Op::conv_kernel_grad;
  return make_kernel(conv.graph, conv.id, {conv.input[0], sums, sums}, threads,
                     [&](std::int64_t images) { return conv_primitive(conv.for_images(images)); });
}

std::unique_ptr<Kernel> make_onednn_matmul(const Graph& graph, Id id, const Matmul& matmul,
                                           int threads) {
  Batch batch{matmul.count, true, false};
  if (matmul.count == 1) {
    // The rows of a transposed B are not what k counts, so then nothing can be cut.
    batch = matmul.a_transposed ? Batch{matmul.b_transposed ? 1 : matmul.size.k, true, true}
                                : Batch{matmul.size.m, false, false};
  }
  return make_kernel(graph, id, batch, threads, [&](std::int64_t items) {
    return matmul_primitive(matmul.share(items, batch.items), elements_of(graph, id));
  });
}

}  // namespace lockstep::backend::cpu
