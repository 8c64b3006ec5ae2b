#pragma once

#include <algorithm>

#include "lockstep/named.hpp"

namespace lockstep {

/// The name of a value that a table is known to hold.
template <class T>
const std::string& name_in(const Named<T>& names, T value) {
  return std::ranges::find(names, value, &Named<T>::Entry::second)->first;
}

}  // namespace lockstep
