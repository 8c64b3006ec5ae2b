#pragma once

#include "classifier.hpp"

namespace lockstep::cli {

/// The rows of `predict`'s CSV file, from each head's probabilities and an "id".
std::vector<std::vector<std::string>> tabulate(const Arrays& results, const Heads& heads,
                                               bool with_probabilities);

}  // namespace lockstep::cli
