#include "train/settings.hpp"

#include "core/fail.hpp"

namespace lockstep {

void require_same_settings(const std::string& work, const Named<std::string>& then,
                           const Named<std::string>& now) {
  for (const Named<std::string>* side : {&now, &then}) {
    for (const std::string& name : side->names()) {
      const auto shown = [&](const Named<std::string>& settings) {
        return settings.contains(name) ? name + " " + settings[name] : "no " + name;
      };
      if (shown(then) == shown(now)) continue;
      fail("{} began with {}, and cannot go on with {}.", work, shown(then), shown(now),
           Hint("Give what it began with, or start anew in another folder."));
    }
  }
}

}  // namespace lockstep
