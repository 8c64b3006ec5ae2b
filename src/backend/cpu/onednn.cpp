// All that the engine uses of oneDNN, whose 2.x and 3.x interfaces both work.
#include <array>
#include <mutex>
#include <oneapi/dnnl/dnnl.hpp>

#include "backend/cpu/conv/conv.hpp"
#include "backend/cpu/gemm/matmul.hpp"
#include "core/call_site.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::cpu {
namespace {

using Description = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;
using Element = dnnl::memory::data_type;

Element element_of(const Graph& graph, Id id) {
  return graph[id].type.dtype == bf16 ? Element::bf16 : Element::f32;
}

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

Description images(const Shape& shape, Element element) {
  return {{shape[0], shape[3], shape[1], shape[2]}, element, Tag::nhwc};
}

/// Memory whose address is set before each run.
dnnl::memory unbound(const Description& description) {
  return {description, engine(), DNNL_MEMORY_NONE};
}

/// Activations stay NHWC, so that no pass is spent on reordering them. The kernel is reordered to
/// or from the blocked layout that oneDNN asks for, in scratch memory.
class DirectConv : public Kernel {
 public:
  explicit DirectConv(const Conv& conv)
      : Kernel(conv.graph, conv.id), op_(conv.op), stream_(engine()) {
    const Shape& kernel = conv.kernel;
    const graph::Window& window = conv.window;
    Dims dims = {kernel[3] / window.groups, kernel[2], kernel[0], kernel[1]};
    if (window.groups > 1) dims.insert(dims.begin(), window.groups);
    const bool makes_kernel = op_ == Op::conv_kernel_grad;
    x_ = op_ == Op::conv_input_grad ? writes[0] : reads[0];
    w_ = makes_kernel ? writes[0] : reads[1];
    y_ = op_ == Op::conv ? writes[0] : reads[makes_kernel ? 1 : 0];
    const Description x = images(conv.input, element_of(conv.graph, x_));
    const Description y = images(conv.output, element_of(conv.graph, y_));
    const Element factors = element_of(conv.graph, reads[0]);
    const auto chosen = create(x, {dims, makes_kernel ? Element::f32 : factors, Tag::any}, y,
                               forward_pass(conv, dims, factors), window);

    input_ = unbound(x);
    output_ = unbound(y);
    plain_ =
        unbound({dims, element_of(conv.graph, w_), window.groups > 1 ? Tag::hwigo : Tag::hwio});
    blocked_ = unbound(makes_kernel ? chosen.diff_weights_desc(0) : chosen.weights_desc(0));
    scratchpad_ = unbound(chosen.scratchpad_desc());
    reorder_ = makes_kernel ? dnnl::reorder(blocked_, plain_) : dnnl::reorder(plain_, blocked_);
    reorder_arguments_ = {{DNNL_ARG_FROM, makes_kernel ? blocked_ : plain_},
                          {DNNL_ARG_TO, makes_kernel ? plain_ : blocked_}};
    conv_ = dnnl::primitive(chosen.get());
    arguments_ = {{op_ == Op::conv_input_grad ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC, input_},
                  {makes_kernel ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS, blocked_},
                  {op_ == Op::conv ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST, output_},
                  {DNNL_ARG_SCRATCHPAD, scratchpad_}};
    blocked_size_ = aligned(blocked_.get_desc().get_size());
    scratch_size = blocked_size_ + chosen.scratchpad_desc().get_size();
  }

  void run(const Memory& memory) override {
    const std::scoped_lock lock(running_);
    const bool makes_kernel = op_ == Op::conv_kernel_grad;
    input_.set_data_handle(memory.values[x_]);
    plain_.set_data_handle(memory.values[w_]);
    output_.set_data_handle(memory.values[y_]);
    blocked_.set_data_handle(memory.scratch);
    scratchpad_.set_data_handle(memory.scratch + blocked_size_);
    if (!makes_kernel) reorder_.execute(stream_, reorder_arguments_);
    conv_.execute(stream_, arguments_);
    if (makes_kernel) reorder_.execute(stream_, reorder_arguments_);
    stream_.wait();
  }

 private:
  /// The input, the kernel and the output of a forward pass, which oneDNN takes as a hint.
  using Forms = std::array<Description, 3>;

  static Forms forward_pass(const Conv& conv, const Dims& kernel, Element element) {
    return {images(conv.input, element), Description(kernel, element, Tag::any),
            images(conv.output, element)};
  }

  [[nodiscard]] dnnl::primitive_desc create(const Description& x, const Description& w,
                                            const Description& y, const Forms& hint,
                                            const graph::Window& window) const {
    using Forward = dnnl::convolution_forward::primitive_desc;
    using ToInput = dnnl::convolution_backward_data::primitive_desc;
    using ToKernel = dnnl::convolution_backward_weights::primitive_desc;
    constexpr auto direct = dnnl::algorithm::convolution_direct;
    constexpr auto training = dnnl::prop_kind::forward_training;
    const Dims stride = {window.stride.height, window.stride.width};
    const Dims gaps = {window.dilation.height - 1, window.dilation.width - 1};
    const Dims before = {window.padding.top, window.padding.left};
    const Dims after = {window.padding.bottom, window.padding.right};
    dnnl::primitive_attr options;
    options.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    const auto& [fx, fw, fy] = op_ == Op::conv ? Forms{x, w, y} : hint;
#if DNNL_VERSION_MAJOR >= 3
    Forward forward(engine(), training, direct, fx, fw, fy, stride, gaps, before, after, options);
    if (op_ == Op::conv) return forward;
    if (op_ == Op::conv_input_grad) {
      return ToInput(engine(), direct, x, w, y, stride, gaps, before, after, forward, options);
    }
    return ToKernel(engine(), direct, x, w, y, stride, gaps, before, after, forward, options);
#else
    Forward forward({training, direct, fx, fw, fy, stride, gaps, before, after}, options, engine());
    if (op_ == Op::conv) return forward;
    if (op_ == Op::conv_input_grad) {
      return ToInput({direct, x, w, y, stride, gaps, before, after}, options, engine(), forward);
    }
    return ToKernel({direct, x, w, y, stride, gaps, before, after}, options, engine(), forward);
#endif
  }

  Op op_;
  /// The values that stand for the input, the kernel and the output, or for their gradients.
  Id x_;
  Id w_;
  Id y_;
  /// Guards the addresses that the handles hold.
  std::mutex running_;
  dnnl::stream stream_;
  dnnl::memory input_;
  dnnl::memory output_;
  dnnl::memory plain_;
  dnnl::memory blocked_;
  dnnl::memory scratchpad_;
  std::size_t blocked_size_;
  dnnl::primitive reorder_;
  dnnl::primitive conv_;
  std::unordered_map<int, dnnl::memory> reorder_arguments_;
  std::unordered_map<int, dnnl::memory> arguments_;
};

/// The right operand is reordered into the layout and the dtype that oneDNN asks for.
class OnednnMatmul : public Kernel {
 public:
  OnednnMatmul(const Graph& graph, Id id, const Matmul& matmul)
      : Kernel(graph, id), stream_(engine()) {
    const auto [m, n, k] = matmul.size;
    const auto matrices = [&](Id value, std::int64_t rows, std::int64_t columns, bool transposed) {
      return Description({matmul.count, rows, columns}, element_of(graph, value),
                         transposed ? Tag::acb : Tag::abc);
    };
    a_ = unbound(matrices(reads[0], m, k, matmul.a_transposed));
    b_ = unbound(matrices(reads[1], k, n, matmul.b_transposed));
    out_ = unbound(matrices(id, m, n, false));
    const Description any({matmul.count, k, n}, element_of(graph, reads[0]), Tag::any);
    dnnl::primitive_attr options;
    options.set_scratchpad_mode(dnnl::scratchpad_mode::user);
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::matmul::primitive_desc chosen(engine(), a_.get_desc(), any, out_.get_desc(),
                                              options);
#else
    const dnnl::matmul::primitive_desc chosen({a_.get_desc(), any, out_.get_desc()}, options,
                                              engine());
#endif
    blocked_ = unbound(chosen.weights_desc());
    scratchpad_ = unbound(chosen.scratchpad_desc());
    reorder_ = dnnl::reorder(b_, blocked_);
    matmul_ = dnnl::matmul(chosen);
    blocked_size_ = aligned(chosen.weights_desc().get_size());
    scratch_size = blocked_size_ + chosen.scratchpad_desc().get_size();
  }

  void run(const Memory& memory) override {
    const std::scoped_lock lock(running_);
    a_.set_data_handle(memory.values[reads[0]]);
    b_.set_data_handle(memory.values[reads[1]]);
    out_.set_data_handle(memory.values[writes[0]]);
    blocked_.set_data_handle(memory.scratch);
    scratchpad_.set_data_handle(memory.scratch + blocked_size_);
    reorder_.execute(stream_, b_, blocked_);
    matmul_.execute(stream_, {{DNNL_ARG_SRC, a_},
                              {DNNL_ARG_WEIGHTS, blocked_},
                              {DNNL_ARG_DST, out_},
                              {DNNL_ARG_SCRATCHPAD, scratchpad_}});
    stream_.wait();
  }

 private:
  /// Guards the addresses that the handles hold.
  std::mutex running_;
  dnnl::stream stream_;
  dnnl::memory a_;
  dnnl::memory b_;
  dnnl::memory out_;
  dnnl::memory blocked_;
  dnnl::memory scratchpad_;
  std::size_t blocked_size_;
  dnnl::reorder reorder_;
  dnnl::matmul matmul_;
};

/// Blames the node's line for what oneDNN cannot do.
template <class Make>
std::unique_ptr<Kernel> checked(const Graph& graph, Id id, const Make& make) {
  try {
    return make();
  } catch (const dnnl::error& error) {
    const Node& node = graph[id];
    const CallSite site(node.origin.where);
    fail(ErrorKind::backend, "oneDNN has no {} of {} and {}: {}.", graph::name_of(node.op),
         to_string(graph[node.operands[0]].type), to_string(graph[node.operands[1]].type),
         error.what());
  }
}

}  // namespace

std::unique_ptr<Kernel> make_onednn_conv(const Conv& conv) {
  return checked(conv.graph, conv.id, [&] { return std::make_unique<DirectConv>(conv); });
}

std::unique_ptr<Kernel> make_onednn_matmul(const Graph& graph, Id id, const Matmul& matmul) {
  return checked(graph, id, [&] { return std::make_unique<OnednnMatmul>(graph, id, matmul); });
}

}  // namespace lockstep::backend::cpu
