// All that the engine uses of oneDNN, whose 2.x and 3.x interfaces both work.
#include <mutex>
#include <oneapi/dnnl/dnnl.hpp>

#include "backend/cpu/conv/conv.hpp"
#include "core/call_site.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::cpu {
namespace {

using Description = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;
constexpr auto floats = dnnl::memory::data_type::f32;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

Description images(const Shape& shape) {
  return {{shape[0], shape[3], shape[1], shape[2]}, floats, Tag::nhwc};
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
    const Description x = images(conv.input);
    const Description y = images(conv.output);
    const auto chosen = create(x, {dims, floats, Tag::any}, y, window);

    const bool makes_kernel = op_ == Op::conv_kernel_grad;
    input_ = unbound(x);
    output_ = unbound(y);
    plain_ = unbound({dims, floats, window.groups > 1 ? Tag::hwigo : Tag::hwio});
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
    const Id output = op_ == Op::conv ? writes[0] : reads[makes_kernel ? 1 : 0];
    output_.set_data_handle(memory.values[output]);
    input_.set_data_handle(memory.values[op_ == Op::conv_input_grad ? writes[0] : reads[0]]);
    plain_.set_data_handle(memory.values[makes_kernel ? writes[0] : reads[1]]);
    blocked_.set_data_handle(memory.scratch);
    scratchpad_.set_data_handle(memory.scratch + blocked_size_);
    if (!makes_kernel) reorder_.execute(stream_, reorder_arguments_);
    conv_.execute(stream_, arguments_);
    if (makes_kernel) reorder_.execute(stream_, reorder_arguments_);
    stream_.wait();
  }

 private:
  [[nodiscard]] dnnl::primitive_desc create(const Description& x, const Description& w,
                                            const Description& y,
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
#if DNNL_VERSION_MAJOR >= 3
    Forward forward(engine(), training, direct, x, w, y, stride, gaps, before, after, options);
    if (op_ == Op::conv) return forward;
    if (op_ == Op::conv_input_grad) {
      return ToInput(engine(), direct, x, w, y, stride, gaps, before, after, forward, options);
    }
    return ToKernel(engine(), direct, x, w, y, stride, gaps, before, after, forward, options);
#else
    Forward forward({training, direct, x, w, y, stride, gaps, before, after}, options, engine());
    if (op_ == Op::conv) return forward;
    if (op_ == Op::conv_input_grad) {
      return ToInput({direct, x, w, y, stride, gaps, before, after}, options, engine(), forward);
    }
    return ToKernel({direct, x, w, y, stride, gaps, before, after}, options, engine(), forward);
#endif
  }

  Op op_;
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

}  // namespace

std::unique_ptr<Kernel> make_onednn_conv(const Conv& conv) {
  try {
    return std::make_unique<DirectConv>(conv);
  } catch (const dnnl::error& error) {
    const CallSite site(conv.graph[conv.id].origin.where);
    fail("oneDNN cannot convolve {} with a {} kernel: {}.", to_string(conv.input),
         to_string(conv.kernel), error.what());
  }
}

}  // namespace lockstep::backend::cpu
