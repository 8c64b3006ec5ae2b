#include "strategy/summaries.hpp"

#include <algorithm>
#include <cmath>

#include "lockstep/image.hpp"
#include "lockstep/ops.hpp"
#include "strategy/state.hpp"

namespace lockstep::summary {
namespace {

using Kind = graph::Output::Kind;

thread_local std::vector<Writer::State*> writers;

void add_output(Kind kind, const std::string& tag, const Tensor& value) {
  graph::Trace& trace = graph::Trace::current();
  trace.shown.push_back({kind, tag, trace.id_of(value)});
}

void require_images(const std::string& tag, const Type& type) {
  const Shape& shape = type.shape;
  if (shape.rank() == 4 && (shape[3] == 1 || shape[3] == 3) &&
      (type.dtype == u8 || type.dtype == f32))
    return;
  fail("the images \"{}\" are {}.", tag, to_string(type),
       Hint("Give u8 or f32, as [batch, height, width, 1 or 3]."));
}

Array as_pixels(const Array& images) {
  if (images.dtype() == u8) return images;
  Array pixels(u8, images.shape());
  std::ranges::transform(
      images.values(), pixels.mutable_values<std::uint8_t>().begin(), [](float x) {
        return static_cast<std::uint8_t>(x > 0 ? std::lround(255 * std::min(x, 1.F)) : 0);
      });
  return pixels;
}

}  // namespace

void scalar(const std::string& tag, const Operand& value) {
  const CallSite site(value.where);
  const Tensor number = graph::tensor_of(value);
  if (number.shape().elements() != 1) {
    fail("the scalar \"{}\" is {}.", tag, graph::describe(number),
         Hint("Reduce it with {}, or log a histogram.", in_language("ls::mean", "ops.mean")));
  }
  add_output(Kind::scalar, tag, number);
}

void histogram(const std::string& tag, const Operand& values) {
  const CallSite site(values.where);
  add_output(Kind::histogram, tag, graph::tensor_of(values));
}

void image(const std::string& tag, const Operand& images, int most) {
  const CallSite site(images.where);
  const Tensor all = graph::tensor_of(images);
  require_images(tag, graph::type_of(all));
  add_output(Kind::image, tag, slice(all, 0, 0, std::min<std::int64_t>(most, all.shape()[0])));
}

void Writer::State::write(Kind kind, const std::string& tag, std::int64_t at, const Array& value) {
  if (!file) return;
  if (kind == Kind::scalar) return file->scalar(tag, at, value.item());
  if (kind == Kind::histogram) return file->histogram(tag, at, value.cast(f32).values());
  const Array pixels = as_pixels(value);
  for (std::int64_t i = 0; i < pixels.shape()[0]; ++i) {
    file->image(fmt::format("{}/{}", tag, i), at, pixels.shape().row(),
                lockstep::image::encode_png(pixels.row(i)));
  }
}

Writer::State* writer_in_force() { return writers.empty() ? nullptr : writers.back(); }

Writer::Writer(const std::filesystem::path& folder, WriterOptions options, Location where)
    : state_(std::make_shared<State>()) {
  const CallSite site(where);
  if (options.every < 1) fail("summaries cannot be kept every {} steps.", options.every);
  state_->every = options.every;
  const std::optional<Strategy> strategy = strategy_in_scope();
  if (!strategy || strategy->is_chief()) state_->file.emplace(folder);
  writers.push_back(state_.get());
}

Writer::~Writer() { std::erase(writers, state_.get()); }

std::int64_t Writer::step() const { return state_->step; }

void Writer::set_step(std::int64_t step) const { state_->step = step; }

void Writer::scalar(const std::string& tag, double value, Location where) const {
  const CallSite site(where);
  state_->write(Kind::scalar, tag, step(), Array::scalar(static_cast<float>(value)));
}

void Writer::histogram(const std::string& tag, const Array& values, Location where) const {
  const CallSite site(where);
  state_->write(Kind::histogram, tag, step(), values);
}

void Writer::image(const std::string& tag, const Array& images, Location where) const {
  const CallSite site(where);
  require_images(tag, type_of(images));
  state_->write(Kind::image, tag, step(), images);
}

}  // namespace lockstep::summary
