#include "report.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <numeric>

#include "html.hpp"

namespace lockstep::cli {
namespace {

/// Enough to judge by, and soon done beside the training before it.
constexpr std::int64_t most_validation_images = 10000;
constexpr std::int64_t most_training_images = 1000;
constexpr std::int64_t points_of_a_schedule = 200;

using Columns = Named<std::vector<double>>;

Columns as_columns(const std::vector<std::vector<std::string>>& rows) {
  Columns columns;
  for (std::size_t column = 0; column < rows[0].size(); ++column) {
    std::vector<double> values;
    for (const auto& row : std::span(rows).subspan(1))
      values.push_back(std::strtod(row[column].c_str(), nullptr));
    columns.set(rows[0][column], values);
  }
  return columns;
}

double total(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

std::string as_time(double seconds) {
  if (seconds < 120) return fmt::format("{:.1f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.1f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

std::string headline(const Columns& columns) {
  std::string text = "<dl>";
  const auto add = [&](const std::string& name, const std::string& value) {
    text += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", html::escaped(name), value);
  };
  for (const auto& [name, values] : columns) {
    if (is_score(name) && !columns.contains("val_" + name))
      add(name, fmt::format("{:.4f}", values.back()));
  }
  const double seconds = total(columns["seconds"]);
  const double waiting = total(columns["input_seconds"]);
  add("training took", as_time(seconds));
  add("waiting for input",
      fmt::format("{}, {:.0f}%", as_time(waiting), seconds > 0 ? 100 * waiting / seconds : 0));
  return text + "</dl>\n";
}

html::Line learning_rate(const Job& job) {
  html::Line line;
  const std::int64_t per_epoch = job.batches.batches();
  for (const auto [first, end, is_frozen] : job.recipe.phases()) {
    const std::int64_t steps = (end - first) * per_epoch;
    const std::int64_t points = std::min(steps, points_of_a_schedule);
    std::vector<float> taken(points);
    for (std::int64_t i = 0; i < points; ++i) {
      const std::int64_t step = i * steps / points;
      taken[i] = static_cast<float>(step);
      line.x.push_back(static_cast<double>(first * per_epoch + step + 1));
    }
    const Scope on_the_host = Strategy().scope();
    const Array factors = eval(Recipe::schedule(steps), Array({points}, taken));
    for (const float factor : factors.values()) line.y.push_back(job.recipe.lr * factor);
  }
  return line;
}

std::string curves(const Job& job, const Columns& columns) {
  const auto line = [&](const char* name, const std::string& column) {
    return html::Line{name, columns["epoch"], columns[column]};
  };
  std::string text = "<h2>Training</h2><div class=\"charts\">\n";
  for (const std::string& name : columns.names()) {
    if (!is_score(name) || (name.starts_with("val_") && columns.contains(name.substr(4)))) continue;
    std::vector lines = {line("training", name)};
    if (columns.contains("val_" + name)) lines.push_back(line("validation", "val_" + name));
    text += html::chart(name, "epoch", lines);
  }
  text += html::chart("learning rate", "step", {learning_rate(job)});
  text += html::chart("seconds", "epoch",
                      {line("in all", "seconds"), line("waiting for input", "input_seconds")});
  return text + "</div>\n";
}

}  // namespace

bool is_score(const std::string& column) {
  return column != "epoch" && column != "learning_rate" && column != "seconds" &&
         column != "input_seconds";
}

std::vector<Findings> examine(const Job& job, const std::function<void()>& pause) {
  data::Dataset images = job.val.value_or(job.train.dataset);
  const std::int64_t most = job.val ? most_validation_images : most_training_images;
  images = images.shard(0, static_cast<int>((images.examples() + most - 1) / most));
  return examine(job.model, images.map(image::decode("image", job.recipe.format)), job.recipe.batch,
                 pause);
}

std::string make_report(const Job& job, const std::string& title,
                        const std::vector<std::vector<std::string>>& history,
                        const std::vector<Findings>& findings) {
  const Columns columns = as_columns(history);
  std::string options;
  for (const auto& [name, value] : job.recipe.describe())
    options += fmt::format(" --{} {}", name, value);
  std::string body = fmt::format("<p>{} images, with{}</p>\n", job.train.dataset.examples(),
                                 html::escaped(options));
  body += headline(columns) + curves(job, columns);
  for (const Findings& head : findings) {
    std::int64_t images = 0;
    for (const auto& [cell, count] : head.confusion) images += count;
    body += fmt::format("<h2>{} on {} {} images</h2>\n",
                        findings.size() > 1 ? html::escaped(head.head) : "Results", images,
                        job.val ? "validation" : "training");
    if (!job.val)
      body += "<p>The model has seen these. Give --val or --val-split for a fair picture.</p>\n";
    body += to_html(head);
  }
  return html::page(title, body);
}

}  // namespace lockstep::cli
