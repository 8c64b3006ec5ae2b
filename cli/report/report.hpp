#pragma once

#include "../job.hpp"
#include "findings.hpp"

namespace lockstep::cli {

/// Whether a column of history.csv is a loss or a metric.
bool is_score(const std::string& column);

/// Examines a trained model on its validation examples, or on a sample of its training ones.
std::vector<Findings> examine(const Job& job, const std::function<void()>& pause);

/// The page about a run. `history` and `folds` are the rows of its history.csv and of its
/// folds.csv, if it has one.
std::string make_report(const Job& job, const std::string& title,
                        const std::vector<std::vector<std::string>>& history,
                        const std::vector<std::vector<std::string>>& folds,
                        const std::vector<Findings>& findings);

}  // namespace lockstep::cli
