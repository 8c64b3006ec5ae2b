#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "train/checkpoint_folder.hpp"
#include "train/snapshot.hpp"

namespace lockstep {

struct Checkpoints::State {
  CheckpointFolder folder;
  Named<Tracked> tracked;
};

Checkpoints::Checkpoints(const Strategy& strategy, const std::filesystem::path& folder,
                         Named<Tracked> tracked, const CheckpointOptions& options, Location where) {
  const CallSite site(where);
  state_ = std::make_shared<State>(State{{strategy, folder, options}, std::move(tracked)});
}

void Checkpoints::save(const Arrays& notes, Location where) const {
  const CallSite site(where);
  state_->folder.write([&] {
    Arrays entries;
    add_under(entries, "state/", take_snapshot(state_->tracked));
    add_under(entries, "notes/", notes);
    return entries;
  });
}

std::optional<Arrays> Checkpoints::restore(Location where) const {
  const CallSite site(where);
  const auto latest = state_->folder.read_latest();
  if (!latest) return std::nullopt;
  const ErrorSubject subject(latest->file);
  apply_snapshot(state_->tracked, entries_under(latest->entries, "state/"));
  return entries_under(latest->entries, "notes/");
}

}  // namespace lockstep
