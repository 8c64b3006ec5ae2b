#include "recipes/report/report.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <numeric>

#include "data/orders.hpp"
#include "html/html.hpp"
#include "recipes/insight/suspect_labels.hpp"
#include "recipes/output.hpp"
#include "recipes/report/findings.hpp"
#include "train/task_scoring.hpp"

namespace lockstep::recipes {
namespace {

/// Enough to judge by, and soon done beside the training before it.
constexpr std::int64_t most_validation_examples = 10000;
constexpr std::int64_t most_training_examples = 1000;
constexpr std::int64_t points_of_a_schedule = 200;

const std::string waiting_name = "waiting for input";

using Columns = Named<std::vector<double>>;

Columns as_columns(const Rows& rows) {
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

std::string headline(const Columns& columns, int epoch) {
  Named<std::string> figures;
  for (const auto& [name, values] : columns) {
    if (is_score(name) && !columns.contains("val_" + name))
      figures.set(name, fmt::format("{:.4f}", values.at(epoch - 1)));
  }
  if (const auto epochs = std::ssize(columns["epoch"]); epoch < epochs) {
    figures.set("best epoch", fmt::format("{} of {}", epoch, epochs));
  }
  const double seconds = total(columns["seconds"]);
  const double waiting = total(columns["input_seconds"]);
  figures.set("training took", html::as_time(seconds));
  figures.set(waiting_name, fmt::format("{}, {:.0f}%", html::as_time(waiting),
                                        seconds > 0 ? 100 * waiting / seconds : 0));
  return html::headline(figures);
}

std::string cross_validation(Rows rows, bool has_final_model) {
  for (std::vector<std::string>& row : std::span(rows).subspan(1)) {
    for (std::string& cell : std::span(row).subspan(1))
      cell = fmt::format("{:.4f}", std::strtod(cell.c_str(), nullptr));
  }
  return fmt::format(
      "<h2>Cross-validation</h2>\n{}<p>{} out of fold: each is from the one model that never saw "
      "that example.</p>\n",
      html::table(rows),
      has_final_model ? "The figures and curves that follow are the final model's, which was "
                        "trained on all folds. The results below them are"
                      : "The run predicts the average of the folds' models, whose own reports have "
                        "their curves. The results below are");
}

html::Line learning_rate(const Job& job) {
  html::Line line;
  const std::vector<Recipe::Phase> phases = job.recipe.phases();
  for (const Recipe::Phase& phase : phases) {
    // A preset's head would dwarf the fine-tuning after it, in both its rate and its steps.
    if (phase.passes_per_epoch > 1 && phases.size() > 1) continue;
    const std::int64_t per_epoch =
        (job.data.train.examples() * phase.passes_per_epoch - 1) / *phase.options.batch + 1;
    const std::int64_t steps = (phase.end - phase.first) * per_epoch;
    const std::int64_t points = std::min(steps, points_of_a_schedule);
    std::vector<float> taken(points);
    for (std::int64_t i = 0; i < points; ++i) {
      const std::int64_t step = i * steps / points;
      taken[i] = static_cast<float>(step);
      line.x.push_back(static_cast<double>(phase.first * per_epoch + step + 1));
    }
    const Scope on_the_host = Strategy().scope();
    const Array factors = eval(phase.schedule(steps), Array({points}, taken));
    for (const float factor : factors.values()) line.y.push_back(*phase.options.lr * factor);
  }
  return line;
}

std::string curves(const Job& job, const Columns& columns) {
  const auto line = [&](const std::string& name, const std::string& column) {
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
                      {line("in all", "seconds"), line(waiting_name, "input_seconds")});
  return text + "</div>\n";
}

/// At random, since any stride could fall in step with the labels.
data::Dataset sample_for_report(const TrainingData& data) {
  data::Dataset all = data.val.value_or(data.train);
  if (all.examples() == examples_in_report(data)) return all;
  data::Positions chosen = data::random_order(all.examples(), Random(0).fork("report"));
  chosen.resize(examples_in_report(data));
  std::ranges::sort(chosen);
  return data::subset(all, std::move(chosen));
}

std::unique_ptr<Findings> findings_for(const Model& model, const std::string& head) {
  const Outputs outputs = Outputs::of(model);
  if (outputs.task == Task::classify) return class_findings(outputs.heads[head]);
  if (outputs.task == Task::multi_label) return tag_findings(outputs);
  return quantity_findings(outputs.heads[head], target_deviations(model)->values());
}

/// The sections on the heads. Under MPI, all ranks predict, and the chief alone gets the text.
std::string results(const Job& job, const Cases& cases, Pictures pictures) {
  const std::vector<std::string> heads = job.model.output_names();
  std::vector<std::unique_ptr<Findings>> findings;
  findings.reserve(heads.size());
  for (const std::string& head : heads) findings.push_back(findings_for(job.model, head));
  std::int64_t examples = 0;
  cases.for_each([&](const Case& each) {
    findings[each.head]->add(each);
    examples += each.head == 0 ? 1 : 0;
  });
  const bool is_seen = !job.data.val && !is_judged_out_of_fold(job);
  std::string text;
  for (std::size_t i = 0; is_chief() && i < heads.size(); ++i) {
    text += fmt::format("<h2>{} on {} {} {}</h2>\n",
                        heads.size() > 1 ? html::escaped(heads[i]) : "Results", examples,
                        job.data.val ? "validation"
                        : is_seen    ? "training"
                                     : "out-of-fold",
                        job.recipe.unit());
    if (is_seen)
      text += "<p>The model has seen these. Train with validation data for a fair picture.</p>\n";
    text += findings[i]->to_html(pictures, job.recipe.unit());
  }
  return text;
}

/// Also writes their file.
std::string suspect_labels(const Job& job, const Cases& cases, const RunFolder& folder) {
  constexpr std::size_t most_shown = 48;
  const std::vector<Suspect> suspects = find_suspects(Outputs::of(job.model).heads, cases);
  write_suspects(folder, suspects);
  const std::string heading = "<h2>Labels that look wrong</h2>\n";
  if (suspects.empty()) return heading + "<p>There are none.</p>\n";
  Pictures pictures(cases.pictured, folder);
  Rows rows = {{"id", "label", "looks like", "probability"}};
  std::string figures;
  for (const auto& [found, position] :
       std::span(suspects).first(std::min(suspects.size(), most_shown))) {
    rows.push_back(
        {found.id, found.label, found.suggestion, fmt::format("{:.0f}%", 100 * found.probability)});
    const std::string picture = pictures.of(position, found.id);
    if (picture.empty()) continue;
    figures += fmt::format(
        "<figure>{}<figcaption><b>{}</b> looks like <b>{}</b>, {}<br>{}</figcaption></figure>\n",
        picture, html::escaped(found.label), html::escaped(found.suggestion), rows.back()[3],
        html::escaped(found.id));
  }
  return fmt::format(
      "{}<p>For {} of the training labels, the model that never saw the example is as sure of "
      "another class "
      "as it usually is when that class is right. {} lists them all.</p>\n{}",
      heading, suspects.size(), folder.suspect_labels().filename().string(),
      figures.empty() ? html::table(rows) : "<div class=\"gallery\">\n" + figures + "</div>\n");
}

/// The page is the same whichever front end made the run, so it spells options as the tool does.
std::string as_flags(const Named<std::string>& options) {
  std::string text;
  for (auto [name, value] : options) {
    std::ranges::replace(name, '_', '-');
    text += fmt::format(" --{}{}{}", name,
                        value.empty()      ? ""
                        : value == "false" ? "="
                                           : " ",
                        value);
  }
  return text;
}

}  // namespace

std::int64_t examples_in_report(const TrainingData& data) {
  return data.val ? std::min(data.val->examples(), most_validation_examples)
                  : std::min(data.train.examples(), most_training_examples);
}

void write_report(const Job& job, int epoch, const RunFolder& folder,
                  const std::function<void()>& pause) {
  const bool has_folds = is_judged_out_of_fold(job);
  if (has_folds && !is_chief()) return;
  const Cases cases = has_folds ? Cases::out_of_fold(job, folder)
                                : Cases::predicted(job, sample_for_report(job.data), pause);
  const std::string on_heads = results(job, cases, {cases.pictured, folder, pause});
  if (!is_chief()) return;
  std::string body = fmt::format("<p>{} {}, with{}</p>\n", job.data.train.examples(),
                                 job.recipe.unit(), html::escaped(as_flags(job.recipe.summary)));
  if (has_folds) body += cross_validation(read_rows(folder.folds()), epoch > 0);
  if (epoch > 0) {
    const Columns columns = as_columns(read_rows(folder.history()));
    body += headline(columns, epoch) + curves(job, columns);
  }
  const std::string title =
      std::filesystem::weakly_canonical(folder.path() / "x").parent_path().filename();
  body += on_heads;
  if (has_folds && task_of(job.model) == Task::classify) body += suspect_labels(job, cases, folder);
  write_file(folder.report(), html::page(title, body));
}

}  // namespace lockstep::recipes
