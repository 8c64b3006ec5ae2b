#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lockstep/named.hpp"

namespace lockstep {

/// The position of a name among the known ones, whatever its letter case, underscores and hyphens:
/// Keras takes both "log_cosh" and "LogCosh". An unknown name is an error that lists them all.
std::size_t position_of_name(std::string_view kind, std::string_view name,
                             const std::vector<std::string>& known);

template <class T>
const typename Named<T>::Entry& find_by_name(std::string_view kind, std::string_view name,
                                             const Named<T>& known) {
  return known.begin()[position_of_name(kind, name, known.names())];
}

}  // namespace lockstep
