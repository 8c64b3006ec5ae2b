#include "io/events.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cmath>

#include "core/fail.hpp"
#include "event.pb.h"
#include "io/file.hpp"
#include "io/tfrecord.hpp"

namespace lockstep::io {
namespace {

constexpr int buckets = 30;

double now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

proto::Summary::Value& add_value(proto::Event& event, const std::string& tag) {
  proto::Summary::Value& value = *event.mutable_summary()->add_value();
  value.set_tag(tag);
  return value;
}

}  // namespace

// Readers take a folder's files in the order of their names.
EventFile::EventFile(const std::filesystem::path& folder)
    : path_(folder / fmt::format("events.out.tfevents.{:.6f}.{}", now(), getpid())) {
  make_folders(folder);
  file_.open(path_, std::ios::binary);
  proto::Event event;
  event.set_file_version("brain.Event:2");
  write(event, 0);
}

void EventFile::write(proto::Event& event, std::int64_t step) {
  event.set_wall_time(now());
  event.set_step(step);
  if (!(file_ << frame_record(event.SerializeAsString()) << std::flush))
    fail_to_write(path_, errno);
}

void EventFile::start(std::int64_t step) {
  proto::Event event;
  event.mutable_run_status()->set_status(1);
  write(event, step);
}

void EventFile::scalar(const std::string& tag, std::int64_t step, double value) {
  proto::Event event;
  add_value(event, tag).set_scalar(static_cast<float>(value));
  write(event, step);
}

void EventFile::histogram(const std::string& tag, std::int64_t step,
                          std::span<const float> values) {
  double low = INFINITY;
  double high = -INFINITY;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low > high) return;
  const int count = low < high ? buckets : 1;
  const double per_unit = low < high ? count / (high - low) : 0;
  std::vector<double> counts(count);
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    ++counts[std::min(count - 1, static_cast<int>((value - low) * per_unit))];
    sum += value;
    squares += value * value;
  }

  proto::Event event;
  proto::Histogram& histogram = *add_value(event, tag).mutable_histogram();
  histogram.set_min(low);
  histogram.set_max(high);
  histogram.set_sum(sum);
  histogram.set_sum_squares(squares);
  for (int i = 0; i < count; ++i) {
    histogram.set_num(histogram.num() + counts[i]);
    histogram.add_bucket(counts[i]);
    histogram.add_bucket_limit(low + (high - low) * (i + 1) / count);
  }
  write(event, step);
}

void EventFile::image(const std::string& tag, std::int64_t step, const Shape& shape,
                      const std::string& png) {
  proto::Event event;
  proto::Picture& picture = *add_value(event, tag).mutable_picture();
  picture.set_height(static_cast<std::int32_t>(shape[0]));
  picture.set_width(static_cast<std::int32_t>(shape[1]));
  picture.set_channels(static_cast<std::int32_t>(shape[2]));
  picture.set_encoded(png);
  write(event, step);
}

}  // namespace lockstep::io
