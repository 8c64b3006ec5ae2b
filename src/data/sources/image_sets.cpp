#include "data/sources/image_sets.hpp"

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/idx.hpp"

namespace lockstep::data {

ImageSet images(const std::string& path, const ImageOptions& options, Location where) {
  const CallSite site(where);
  const Listing found = find(path);
  if (const Paths records = record_files(found.files); !records.empty()) {
    return record_images(records, options);
  }
  const bool is_one_file = found.files.size() == 1 && found.folders.empty();
  if (is_one_file && !is_image_file(found.files.front())) {
    if (io::is_idx_file(found.files.front())) return idx_images(found.files.front(), options);
    fail(
        "{} is not a TFRecord file, an IDX file or an image, or its start is damaged.\n"
        "  Check the path. If it holds compressed records, decompress it first.",
        found.files.front().string());
  }
  return file_images(path, found, options);
}

}  // namespace lockstep::data
